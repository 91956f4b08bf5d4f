package org.clpool.worker;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Identity;
import org.clpool.proto.Leave;
import org.clpool.proto.Output;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.proto.Usage;
import org.clpool.proto.Welcome;
import org.clpool.worker.engine.Engine;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.SessionEnded;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.queue.Commands;
import org.clpool.worker.os.KernelOutput;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.clpool.worker.transport.Peers;
import org.clpool.worker.transport.SessionTls;
import org.clpool.worker.transport.ShimLink;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One process's session: it joins a transport to an engine. */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  private final Assignment assignment;
  private final Worker.Host host;
  private final Peers peers;
  private final ShimLink link;
  private final Engine engine;
  private final AtomicBoolean ended = new AtomicBoolean();
  private final KernelOutput kernelOutput = KernelOutput.capture();
  private volatile @Nullable Future<?> watchdog;

  /** {@code all} holds the devices that this process sees, leased or not. */
  Session(List<Device> all, Assignment assignment, Worker.Host host) {
    this(all, assignment, host, () -> identity(assignment));
  }

  Session(List<Device> all, Assignment assignment, Worker.Host host, Supplier<Identity> identity) {
    this.assignment = assignment;
    this.host = host;
    Events events = new Events();
    SessionTls tls = new SessionTls(identity);
    peers = new Peers(host::connectToPeer, tls, assignment.getEncryptPeers());
    link = new ShimLink(assignment, tls, events);
    engine =
        new Engine(all, assignment, link.shim(), link.runner(), host, this::askForTurn, events);
  }

  /** Starts the session's timers, and takes over what kernels print. */
  void start() {
    kernelOutput.sendTo(this::sendOutput);
    link.start();
    long limitMillis = assignment.getKernelTimeLimitMs();
    if (limitMillis != 0) {
      watchdog = Threads.every(Math.min(1000, limitMillis / 4 + 1), this::checkKernelTime);
    }
  }

  /**
   * Takes over a connected, non-blocking socket whose preamble the supervisor has checked. Its
   * handshake runs on another thread, and cannot harm the session.
   */
  public void attach(int descriptor, Attachment attachment) {
    if (ended.get()) {
      Native.close(descriptor);
    } else if (attachment.getPeer()) {
      peers.attach(descriptor, engine.objects());
    } else {
      link.attach(descriptor, attachment);
    }
  }

  /** Its counters. Any thread may call. */
  public Usage usage() {
    return engine
        .usage()
        .setReceivedBytes(link.receivedBytes())
        .setSentBytes(link.sentBytes())
        .setPeerReceivedBytes(peers.receivedBytes())
        .setPeerSentBytes(peers.sentBytes())
        .build();
  }

  /** It comes only after the first report, and does not block. Any thread may call. */
  public void take(RoomOrder order) {
    engine.storage().obey(order);
  }

  /** It does not block. Any thread may call. */
  public void take(Turn order) {
    engine.gates().take(order);
  }

  /** Passes the order on to the shim, also one that is resuming. It does not block. */
  public void leave(Leave order) {
    Threads.run(() -> link.shim().send(ToShim.newBuilder().setLeave(order).build()));
  }

  /** Tells the shim, and then the host. It calls no driver, which may be stuck. */
  public void end(String reason) {
    if (ended.compareAndSet(false, true)) {
      Future<?> timer = watchdog;
      if (timer != null) {
        timer.cancel(false);
      }
      link.close(reason);
      host.ended(reason);
    }
  }

  /** See {@link Engine#trim}. */
  void trim() {
    engine.trim();
  }

  private static Identity identity(Assignment assignment) {
    return Identity.of(
        assignment.getPrivateKey().toByteArray(), assignment.getCertificate().toByteArray());
  }

  private void askForTurn(TurnRequest request) {
    boolean isLimited = assignment.getKernelTimeLimitMs() != 0;
    host.askForTurn(request.toBuilder().setTimesKernels(isLimited).build());
  }

  private void sendOutput(byte[] text) {
    Output.Builder output = Output.newBuilder().setText(ByteString.copyFrom(text));
    link.shim().send(ToShim.newBuilder().setOutput(output).build());
  }

  private void checkKernelTime() {
    long limitMillis = assignment.getKernelTimeLimitMs();
    if (engine.commands().longestKernelNanos() > TimeUnit.MILLISECONDS.toNanos(limitMillis)) {
      Threads.run(
          () ->
              end(
                  "a kernel ran longer than the tenant's limit of "
                      + limitMillis
                      + " ms; split the work, or ask for a higher limit"));
    }
  }

  private final class Events implements ShimLink.Listener, Commands.Owner {
    @Override
    public @Nullable Landing handle(ToWorker message, int payloadSize) {
      switch (message.getKindCase()) {
        case PEER -> engine.commands().introduce(message.getPeer(), peers.reach(message.getPeer()));
        case LEFT -> host.left(message.getLeft());
        case DISMISS -> Threads.run(() -> end("the program no longer needs this worker"));
        default -> {
          return engine.handle(message, payloadSize);
        }
      }
      return null;
    }

    @Override
    public Welcome.Builder welcome() {
      return Welcome.newBuilder().setPeerSecret(peers.secret()).addAllMissing(engine.missing());
    }

    @Override
    public void hungUp(boolean hungUp) {
      host.hungUp(hungUp);
    }

    @Override
    public void end(String reason) {
      Session.this.end(reason);
    }

    @Override
    public void flushKernelOutput() {
      kernelOutput.flush();
    }

    @Override
    public void failed(Throwable cause) {
      if (cause instanceof ProtocolViolation) {
        end("the node refuses the session: " + cause.getMessage());
      } else if (!(cause instanceof SessionEnded)) {
        LOG.error("The session cannot go on", cause);
        end("the worker failed: " + cause + "; see the node's log");
      }
    }
  }
}
