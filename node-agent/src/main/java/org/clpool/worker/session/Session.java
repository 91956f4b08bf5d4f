package org.clpool.worker.session;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.CreateImage;
import org.clpool.proto.CreateQueue;
import org.clpool.proto.CreateSampler;
import org.clpool.proto.CreateSubBuffer;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Identity;
import org.clpool.proto.Leave;
import org.clpool.proto.MissingDevice;
import org.clpool.proto.Output;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Usage;
import org.clpool.worker.Limits;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.SessionEnded;
import org.clpool.worker.Worker;
import org.clpool.worker.codec.Incoming;
import org.clpool.worker.codec.PlainCommand;
import org.clpool.worker.device.Device;
import org.clpool.worker.link.Frame;
import org.clpool.worker.link.SessionTls;
import org.clpool.worker.link.ShimLink;
import org.clpool.worker.link.Socket;
import org.clpool.worker.memory.Buffer;
import org.clpool.worker.memory.Image;
import org.clpool.worker.memory.Memory;
import org.clpool.worker.memory.ObjectTable;
import org.clpool.worker.memory.Sampler;
import org.clpool.worker.memory.Storage;
import org.clpool.worker.memory.SubBuffer;
import org.clpool.worker.os.KernelOutput;
import org.clpool.worker.os.Threads;
import org.clpool.worker.peer.Peers;
import org.clpool.worker.queue.Commands;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One process's session: it wires the parts together, and hands each message to its part. */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);
  private static final long HANDSHAKE_MILLIS = 60_000;

  private final Assignment assignment;
  private final Worker.Host host;
  private final Map<Integer, Device> devices = new HashMap<>();
  private final ObjectTable objects = new ObjectTable();
  private final Runnable sweep = objects::sweep;
  private final SessionTls tls;
  private final Peers peers;
  private final ShimLink link;
  private final Storage storage;
  private final Commands commands;
  private final Requests requests;
  // Apart, so that callers who know only the session's id cannot keep the shim from resuming.
  private final Semaphore shimHandshakes = new Semaphore(Limits.HANDSHAKES);
  private final Semaphore peerHandshakes = new Semaphore(Limits.HANDSHAKES);
  private final AtomicBoolean ended = new AtomicBoolean();
  private final KernelOutput kernelOutput = KernelOutput.capture();
  private volatile @Nullable Future<?> watchdog;

  /** {@code all} holds the devices that this process sees, leased or not. */
  public Session(List<Device> all, Assignment assignment, Worker.Host host) {
    this(all, assignment, host, () -> identity(assignment));
  }

  Session(List<Device> all, Assignment assignment, Worker.Host host, Supplier<Identity> identity) {
    this.assignment = assignment;
    this.host = host;
    Map<Device, DeviceRight> rights = new HashMap<>();
    List<MissingDevice> missing = new ArrayList<>();
    for (DeviceRight right : assignment.getDevicesList()) {
      Device device =
          all.stream().filter(d -> d.id().equals(right.getId())).findFirst().orElse(null);
      if (device == null) {
        missing.add(reportMissing(right));
      } else {
        devices.put(right.getIndex(), device);
        rights.put(device, right);
      }
    }
    Events events = new Events();
    tls = new SessionTls(identity);
    peers = new Peers(host, objects, tls, assignment.getEncryptPeers());
    link = new ShimLink(assignment, missing, peers.secret(), this::handle, events);
    storage = new Storage(rights, host, link, objects);
    boolean limited = assignment.getKernelTimeLimitMs() != 0;
    commands = new Commands(link, objects, storage, peers, limited, events);
    requests = new Requests(link, objects, storage, this::device, events::failed);
  }

  /** Starts the session's timers, and takes over what kernels print. */
  public void start() {
    kernelOutput.sendTo(this::sendOutput);
    link.start();
    long limitMillis = assignment.getKernelTimeLimitMs();
    if (limitMillis != 0) {
      watchdog = Threads.every(Math.min(1000, limitMillis / 4 + 1), this::checkKernelTime);
    }
  }

  /** Takes over a socket. Its handshake runs on another thread, and cannot harm the session. */
  public void attach(int descriptor, Attachment attachment) {
    Socket socket = new Socket(descriptor);
    Semaphore handshakes = attachment.getPeer() ? peerHandshakes : shimHandshakes;
    if (ended.get() || !handshakes.tryAcquire()) {
      socket.close();
      return;
    }
    Threads.run(
        () -> {
          Future<?> deadline = Threads.after(HANDSHAKE_MILLIS, socket::close);
          try {
            if (attachment.getPeer()) {
              peers.accept(socket);
            } else {
              link.accept(attachment.getTls() ? tls.accept(socket) : socket, attachment);
            }
          } catch (IOException | RuntimeException e) {
            LOG.info("Refused a connection: {}", e.getMessage());
            socket.close();
          } finally {
            deadline.cancel(false);
            handshakes.release();
          }
        });
  }

  public Usage usage() {
    return Usage.newBuilder()
        .addAllMemory(storage.usedBytes())
        .setReceivedBytes(link.inbox().receivedBytes())
        .setSentBytes(link.outbox().sentBytes())
        .setPeerReceivedBytes(peers.receivedBytes())
        .setPeerSentBytes(peers.sentBytes())
        .setLaunches(commands.launches())
        .build();
  }

  /** See {@link Worker#leave}. */
  public void leave(Leave order) {
    Threads.run(() -> link.outbox().send(Frame.of(ToShim.newBuilder().setLeave(order).build())));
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

  /** Frees what an ended session's program has released, for a process that goes on. */
  void trim() {
    objects.sweep();
    storage.trim();
  }

  private static MissingDevice reportMissing(DeviceRight right) {
    String reason =
        "its worker cannot find the leased device "
            + right.getId()
            + ". The node's devices or drivers have changed; restart its agent, and then the job";
    LOG.warn("A session lacks a device: {}", reason);
    return MissingDevice.newBuilder().setDevice(right.getIndex()).setReason(reason).build();
  }

  private static Identity identity(Assignment assignment) {
    return Identity.of(
        assignment.getPrivateKey().toByteArray(), assignment.getCertificate().toByteArray());
  }

  private void handle(Incoming message, int payloadSize) throws IOException {
    if (message instanceof PlainCommand command) {
      commands.submit(command, payloadSize);
    } else if (message instanceof Incoming.Released released) {
      release(released.id());
    } else if (message instanceof Incoming.NewBuffer buffer) {
      create(buffer);
    } else {
      handleRare(((Incoming.Rare) message).message(), payloadSize);
    }
  }

  private void handleRare(ToWorker message, int payloadSize) throws IOException {
    switch (message.getKindCase()) {
      case DATA -> commands.receive(message.getData(), payloadSize);
      case CREATE_SUB_BUFFER -> create(message.getCreateSubBuffer());
      case CREATE_IMAGE -> create(message.getCreateImage());
      case CREATE_SAMPLER -> create(message.getCreateSampler());
      case CREATE_QUEUE -> create(message.getCreateQueue());
      case REQUEST -> requests.submit(message.getRequest());
      case MICRO_CONTROL -> commands.microprograms().control(message.getMicroControl());
      case PEER -> peers.introduce(message.getPeer());
      case LEFT -> host.left(message.getLeft());
      case DISMISS -> Threads.run(() -> end("the program no longer needs this worker"));
      default -> throw new ProtocolViolation(message.getKindCase() + " has a sequence number");
    }
  }

  private void create(Incoming.NewBuffer request) {
    Device device = device(request.device());
    objects.add(request.id(), new Buffer(device, storage, request.access(), request.size()));
  }

  private void create(CreateSubBuffer request) {
    Buffer parent = objects.get(request.getParent(), Buffer.class);
    objects.add(request.getId(), new SubBuffer(parent, request));
  }

  private void create(CreateImage request) {
    Memory buffer =
        request.getBuffer() == 0 ? null : objects.get(request.getBuffer(), Memory.class);
    objects.add(request.getId(), new Image(device(request.getDevice()), storage, request, buffer));
  }

  private void create(CreateSampler request) {
    objects.add(request.getId(), new Sampler(device(request.getDevice()), request));
  }

  private void create(CreateQueue request) {
    Device device = device(request.getDevice());
    objects.add(request.getId(), commands.createQueue(device, request.getProfiling()));
  }

  private void release(long id) {
    if (peers.forget(id)) {
      return;
    }
    if (objects.remove(id) instanceof Memory memory && memory.bytes() >= Buffer.HOST_BACKED_BYTES) {
      // Another session may be waiting for the room, so this must not wait for a long kernel.
      link.inbox().defer(sweep);
    } else {
      link.inbox().deferChore(sweep);
    }
  }

  private Device device(int index) {
    Device device = devices.get(index);
    if (device == null) {
      throw new ProtocolViolation("the lease gives no right to device " + index + " of this node");
    }
    return device;
  }

  private void sendOutput(byte[] text) {
    Output.Builder output = Output.newBuilder().setText(ByteString.copyFrom(text));
    link.outbox().send(Frame.of(ToShim.newBuilder().setOutput(output).build()));
  }

  private void checkKernelTime() {
    long limitMillis = assignment.getKernelTimeLimitMs();
    if (commands.longestKernelNanos() > TimeUnit.MILLISECONDS.toNanos(limitMillis)) {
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
