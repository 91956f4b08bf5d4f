package org.clpool.worker.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.buffer.Unpooled;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Capability;
import org.clpool.proto.Fatal;
import org.clpool.proto.Frames;
import org.clpool.proto.Hello;
import org.clpool.proto.Macs;
import org.clpool.proto.Tls;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Welcome;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A session's link to its shim, which outlives any one connection. Any thread may call. */
public final class ShimLink {
  private static final Logger LOG = LoggerFactory.getLogger(ShimLink.class);
  private static final long FIRST_ATTACH_MILLIS = 60_000;
  private static final long FATAL_MILLIS = 1000;

  // TCP's keep-alive covers an idle link only; this covers one with bytes in flight.
  private static final long SILENCE_MILLIS = 20_000;

  /** What the link tells its session. Only the last two may block. */
  public interface Listener extends Inbox.Handler {
    /** See {@code Worker.Host#hungUp}. */
    void hungUp(boolean hungUp);

    /** What a Welcome says that is not the link's own business. */
    Welcome.Builder welcome();

    /** The session cannot go on. */
    void end(String reason);

    /** The reader met a violation of the protocol, or a fault of the worker's own. */
    void failed(Throwable cause);
  }

  private final Assignment assignment;
  private final SessionTls tls;
  private final Listener listener;
  private final SessionLoop loop = new SessionLoop();
  private final Outbox outbox = new Outbox(loop, this::writeFailed);
  private final AtomicLong receivedBytes = new AtomicLong();
  private final Semaphore handshakes = new Semaphore(Limits.HANDSHAKES);

  // Used inside the loop.
  private @Nullable Call current;
  private @Nullable Future<?> timer;
  private boolean resumable = true;
  private boolean hungUp;

  public ShimLink(Assignment assignment, SessionTls tls, Listener listener) {
    this.assignment = assignment;
    this.tls = tls;
    this.listener = listener;
  }

  /** Starts to wait for the first connection. */
  public void start() {
    long millis = Math.max(assignment.getGraceMs(), FIRST_ATTACH_MILLIS);
    loop.execute(() -> endAfter(millis, "the program never connected"));
  }

  public Shim shim() {
    return outbox;
  }

  public Runner runner() {
    return loop;
  }

  public long receivedBytes() {
    return receivedBytes.get();
  }

  public long sentBytes() {
    return outbox.sentBytes.get();
  }

  /** Takes over a socket, which replaces the old connection only when its Hello is right. */
  public void attach(int descriptor, Attachment attachment) {
    if (!handshakes.tryAcquire()) {
      Native.close(descriptor);
      return;
    }
    SslContext context = attachment.getTls() ? tls.server() : null;
    loop.execute(
        () -> {
          try {
            new Call(Stream.adopt(descriptor, loop), attachment).start(context);
          } catch (IOException e) {
            LOG.info("Refused a connection: {}", e.getMessage());
            handshakes.release();
          }
        });
  }

  /** Tells the shim why the session is over, if that can be done soon, and hangs up. It blocks. */
  public void close(String reason) {
    CompletableFuture<Boolean> told = new CompletableFuture<>();
    loop.execute(
        () -> {
          resumable = false;
          setTimer(null);
          if (current != null) {
            current.inbox.stop();
            current = null;
          }
          outbox.close(new Frame(fatal(reason)), () -> told.complete(true));
        });
    told.completeOnTimeout(false, FATAL_MILLIS, MILLISECONDS).join();
    loop.stop();
  }

  private void writeFailed(Throwable cause) {
    // After a hang-up the reader still has bytes to take in, Leaving perhaps, and then sees it too.
    if (current != null && !Stream.isHangUp(cause)) {
      current.ended(cause);
    }
  }

  private void endAfter(long millis, String reason) {
    Runnable end =
        () -> {
          resumable = false;
          Threads.run(() -> listener.end(reason));
        };
    setTimer(loop.schedule(end, millis, MILLISECONDS));
  }

  private void setTimer(@Nullable Future<?> next) {
    if (timer != null) {
      timer.cancel(false);
    }
    timer = next;
  }

  private static boolean asks(Hello hello, Capability capability) {
    return (hello.getCapabilities() & capability.getNumber()) != 0;
  }

  private static ToShim fatal(String reason) {
    return ToShim.newBuilder().setFatal(Fatal.newBuilder().setMessage(reason)).build();
  }

  /** One connection. Until it is the current one, nothing that it sends can harm the session. */
  private final class Call {
    private final Stream channel;
    private final Attachment attachment;
    private final Intake intake;
    private final Inbox inbox;
    private @Nullable Future<?> deadline;

    Call(Stream channel, Attachment attachment) {
      this.channel = channel;
      this.attachment = attachment;
      intake = new Intake(channel, this::ended);
      inbox = new Inbox(intake, outbox, listener, receivedBytes);
    }

    void start(@Nullable SslContext context) {
      Runnable late = () -> ended(new IOException("it sent no Hello in time"));
      deadline = loop.schedule(late, Limits.HANDSHAKE_MILLIS, MILLISECONDS);
      if (context != null) {
        if (!attachment.getTlsHello().isEmpty()) {
          channel.writeAndFlush(Unpooled.wrappedBuffer(Frames.encode(outlook())));
        }
        intake.startTls(context);
        Tls.feed(channel, attachment.getTlsHello());
      }
      inbox.readFirst(this::greet);
    }

    /** What anyone may know of the Welcome, so that the shim need not wait for that. */
    private ToShim outlook() {
      Welcome.Builder told = Welcome.newBuilder().setGraceMs(assignment.getGraceMs());
      listener
          .welcome()
          .getMissingList()
          .forEach(m -> told.addMissingBuilder().setDevice(m.getDevice()));
      return ToShim.newBuilder().setWelcome(told).build();
    }

    private void greet(Header header, ToWorker first) {
      Hello hello = first.getHello();
      byte[] secret = assignment.getSecret().toByteArray();
      if (!first.hasHello() || header.payloadSize() != 0) {
        refuse("a connection must start with a Hello");
      } else if (hello.getVersion() != Frames.VERSION) {
        refuse(Frames.mismatch(hello.getVersion(), "node", Frames.VERSION));
      } else if (attachment.getTls() && !Macs.equal(secret, hello.getSecret().toByteArray())) {
        refuse("the Hello has the wrong secret");
      } else if (!resumable) {
        ended(new IOException("the session cannot resume"));
      } else {
        takeOver();
        welcome(hello, header.acknowledgement());
      }
    }

    private void refuse(String reason) {
      channel.writeAndFlush(Unpooled.wrappedBuffer(Frames.encode(fatal(reason))));
      ended(new IOException(reason));
    }

    private void takeOver() {
      endHandshake();
      Call old = current;
      current = this;
      outbox.disconnect();
      if (old != null) {
        old.drop();
      }
      resumable = !attachment.getUnixSocket();
      long period = SILENCE_MILLIS / 4;
      setTimer(
          resumable
              ? loop.scheduleWithFixedDelay(this::checkSilence, period, period, MILLISECONDS)
              : null);
      if (hungUp) {
        hungUp = false;
        listener.hungUp(false);
      }
    }

    private void welcome(Hello hello, long acknowledgement) {
      outbox.acknowledge(acknowledgement);
      boolean local = attachment.getUnixSocket() && !attachment.getTls();
      Mailbox mailbox =
          local && asks(hello, Capability.CAPABILITY_MAILBOX) ? Mailbox.create() : null;
      long capabilities =
          (local ? Capability.CAPABILITY_SHARED_MEMORY_VALUE : 0)
              | (mailbox != null ? Capability.CAPABILITY_MAILBOX_VALUE : 0);
      Welcome.Builder welcome =
          listener
              .welcome()
              .setVersion(Frames.VERSION)
              .setCapabilities(capabilities)
              .setClockNs(System.nanoTime())
              .setGraceMs(assignment.getGraceMs());
      Frame frame = new Frame(ToShim.newBuilder().setWelcome(welcome).build());
      if (mailbox != null) {
        intake.putBehind(mailbox);
        frame.descriptor = mailbox.descriptor;
      }
      loop.pollFor(hello.getSpinNs(), mailbox);
      inbox.start();
      outbox.connect(channel, frame, local && asks(hello, Capability.CAPABILITY_SHARED_MEMORY));
    }

    private void checkSilence() {
      try {
        if (channel.unansweredMillis() > SILENCE_MILLIS) {
          ended(new IOException("the other end is silent"));
        }
      } catch (IOException e) {
        ended(e);
      }
    }

    private void ended(Throwable cause) {
      if (endHandshake()) {
        LOG.info("Refused a connection: {}", cause.getMessage());
        drop();
      } else if (equals(current)) {
        if (cause instanceof IOException || cause instanceof DecoderException) {
          lost(cause);
        } else {
          // The connection stays, for the Fatal.
          resumable = false;
          inbox.stop();
          Threads.run(() -> listener.failed(cause));
        }
      }
    }

    private void lost(Throwable cause) {
      LOG.debug("Lost the connection to the shim: {}", cause.getMessage());
      current = null;
      outbox.disconnect();
      drop();
      if (Stream.isHangUp(cause)) {
        hungUp = true;
        listener.hungUp(true);
      }
      long grace = assignment.getGraceMs();
      if (resumable && !inbox.isLeaving()) {
        endAfter(grace, "the program did not reconnect within " + grace + " ms");
      } else {
        endAfter(0, "the program has left");
      }
    }

    /** Returns whether it was still going on. */
    private boolean endHandshake() {
      if (deadline == null) {
        return false;
      }
      deadline.cancel(false);
      deadline = null;
      handshakes.release();
      return true;
    }

    private void drop() {
      inbox.stop();
      channel.closeAtOnce();
    }
  }
}
