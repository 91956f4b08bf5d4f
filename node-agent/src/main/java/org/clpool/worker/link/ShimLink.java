package org.clpool.worker.link;

import com.google.protobuf.ByteString;
import java.io.EOFException;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.List;
import java.util.concurrent.Future;
import org.clpool.proto.Assignment;
import org.clpool.proto.Attachment;
import org.clpool.proto.Capability;
import org.clpool.proto.Fatal;
import org.clpool.proto.Frames;
import org.clpool.proto.Hello;
import org.clpool.proto.MissingDevice;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.clpool.proto.Welcome;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A session's link to its shim, which outlives any one connection. Any thread may call. */
public final class ShimLink {
  public static final int VERSION = Frames.VERSION;

  private static final Logger LOG = LoggerFactory.getLogger(ShimLink.class);
  private static final long FIRST_ATTACH_MILLIS = 60_000;
  private static final long FATAL_MILLIS = 1000;
  private static final long MAX_SPIN_NANOS = 1_000_000;
  // TCP's keep-alive covers an idle link only; this covers one with bytes in flight.
  private static final long SILENCE_MILLIS = 20_000;

  /** What the link tells its session. */
  public interface Listener {
    /** See {@code Worker.Host#hungUp}. */
    void hungUp(boolean hungUp);

    /** The session cannot go on. */
    void end(String reason);

    /** The reader met a violation of the protocol, or a fault of the worker's own. */
    void failed(Throwable cause);
  }

  private final Assignment assignment;
  private final List<MissingDevice> missing;
  private final ByteString peerSecret;
  private final Listener listener;
  private final Outbox outbox = new Outbox(this::writeFailed);
  private final Inbox inbox;
  private final Object replacing = new Object();
  private volatile boolean sharesMemory;
  private volatile long spinNanos;
  private volatile @Nullable Watch watch;

  // Guarded by this.
  private @Nullable Connection current;
  private @Nullable Future<?> timer;
  private long generation;
  private boolean unixSocket;
  private boolean hungUp;
  private boolean closed;

  public ShimLink(
      Assignment assignment,
      List<MissingDevice> missing,
      ByteString peerSecret,
      Inbox.Handler handler,
      Listener listener) {
    this.assignment = assignment;
    this.missing = missing;
    this.peerSecret = peerSecret;
    this.listener = listener;
    inbox = new Inbox(outbox, handler);
  }

  /** Starts to wait for the first connection. */
  public synchronized void start() {
    endUnlessConnected(
        Math.max(assignment.getGraceMs(), FIRST_ATTACH_MILLIS), "the program never connected");
  }

  public Inbox inbox() {
    return inbox;
  }

  public Outbox outbox() {
    return outbox;
  }

  /** Whether segments may be used. */
  public boolean sharesMemory() {
    return sharesMemory;
  }

  /** For how long a thread may poll before it sleeps. */
  public long spinNanos() {
    return spinNanos;
  }

  /**
   * For a deferred task that is about to sleep, or to take long. Without this call, what the shim
   * sends meanwhile may lie unread for some milliseconds.
   */
  public void freeSocket() {
    Watch latest = watch;
    if (latest != null) {
      latest.freeSocket();
    }
  }

  /**
   * Reads a new connection's Hello, and only then lets it replace the old one. It blocks. If it
   * throws, the caller closes the socket, and the session goes on.
   */
  public void accept(Connection greeted, Attachment attachment) throws IOException {
    Framed framed = new Framed(greeted);
    ToWorker first = framed.receive(ToWorker.parser());
    Hello hello = first.getHello();
    byte[] secret = assignment.getSecret().toByteArray();
    if (!first.hasHello() || framed.payloadSize() != 0) {
      throw refuse(framed, "a connection must start with a Hello");
    }
    if (hello.getVersion() != VERSION) {
      throw refuse(framed, Frames.mismatch(hello.getVersion(), "node", VERSION));
    }
    if (attachment.getTls() && !MessageDigest.isEqual(secret, hello.getSecret().toByteArray())) {
      throw refuse(framed, "the Hello has the wrong secret");
    }
    boolean local = attachment.getUnixSocket() && !attachment.getTls();
    synchronized (replacing) {
      requireResumable();
      Mailbox mailbox =
          local && asks(hello, Capability.CAPABILITY_MAILBOX)
              ? Mailbox.beside(greeted.socket())
              : null;
      Connection fresh = mailbox != null ? mailbox : greeted;
      dropOld(fresh, attachment);
      inbox.connect(fresh);
      try {
        outbox.acknowledge(framed.acknowledgement());
      } catch (ProtocolViolation e) {
        listener.failed(e);
        throw refuse(framed, "the Hello acknowledges a frame that was never sent");
      }
      sharesMemory = local && asks(hello, Capability.CAPABILITY_SHARED_MEMORY);
      spinNanos =
          hello.getSpinNs() < 0 ? MAX_SPIN_NANOS : Math.min(hello.getSpinNs(), MAX_SPIN_NANOS);
      outbox.connect(fresh, welcome(local, mailbox));
      try {
        // Under TLS, a frame that came with the Hello would never make the socket readable.
        Runnable early = fresh.hasBuffered() ? inbox.read(fresh) : null;
        if (early != null) {
          Threads.run(early);
        }
        Watch started = new Watch(fresh, inbox, spinNanos, cause -> readFailed(fresh, cause));
        watch = started;
        started.start();
      } catch (IOException | RuntimeException e) {
        readFailed(fresh, e);
      }
    }
    Threads.run(outbox::flush);
  }

  /** Tells the shim why the session is over, if that can be done soon, and hangs up. */
  public void close(String reason) {
    Connection last;
    synchronized (this) {
      closed = true;
      last = current;
      setTimer(null);
    }
    outbox.close(Frame.of(fatal(reason)));
    if (last != null) {
      Threads.run(outbox::flush);
      outbox.awaitClosed(FATAL_MILLIS);
      last.socket().close();
    }
  }

  private synchronized void requireResumable() throws IOException {
    if (closed || unixSocket) {
      throw new IOException("the session cannot resume");
    }
  }

  private synchronized void dropOld(Connection fresh, Attachment attachment) throws IOException {
    requireResumable();
    if (current != null) {
      outbox.disconnect(current);
      current.socket().close();
    }
    current = fresh;
    generation++;
    unixSocket = attachment.getUnixSocket();
    setTimer(unixSocket ? null : Threads.every(SILENCE_MILLIS / 4, () -> checkSilence(fresh)));
    if (hungUp) {
      hungUp = false;
      listener.hungUp(false);
    }
  }

  private void checkSilence(Connection connection) {
    try {
      if (connection.socket().unansweredMillis() > SILENCE_MILLIS) {
        throw new IOException("the other end is silent");
      }
    } catch (IOException e) {
      Threads.run(() -> lost(connection, e));
    }
  }

  private void writeFailed(Connection connection, IOException cause) {
    // After a hang-up the reader still has bytes to take in, Leaving perhaps, and then sees it too.
    if (!(cause instanceof EOFException)) {
      Threads.run(() -> lost(connection, cause));
    }
  }

  private void readFailed(Connection connection, Throwable cause) {
    if (cause instanceof IOException broken) {
      lost(connection, broken);
    } else {
      listener.failed(cause);
      connection.socket().close();
    }
  }

  private void lost(Connection connection, IOException cause) {
    outbox.disconnect(connection);
    connection.socket().close();
    synchronized (this) {
      if (closed || !connection.equals(current)) {
        return;
      }
      current = null;
      LOG.debug("Lost the connection to the shim: {}", cause.getMessage());
      if (cause instanceof EOFException) {
        hungUp = true;
        listener.hungUp(true);
      }
      if (!unixSocket && !inbox.isLeaving()) {
        endUnlessConnected(
            assignment.getGraceMs(),
            "the program did not reconnect within " + assignment.getGraceMs() + " ms");
        return;
      }
    }
    listener.end("the program has left");
  }

  private void endUnlessConnected(long millis, String reason) {
    long waitingSince = generation;
    setTimer(
        Threads.after(
            millis,
            () -> {
              synchronized (this) {
                if (generation != waitingSince) {
                  return;
                }
                closed = true;
              }
              listener.end(reason);
            }));
  }

  private void setTimer(@Nullable Future<?> next) {
    if (timer != null) {
      timer.cancel(false);
    }
    timer = next;
  }

  private Frame welcome(boolean local, @Nullable Mailbox mailbox) {
    long capabilities =
        Capability.CAPABILITY_MICROPROGRAM_VALUE
            | (local ? Capability.CAPABILITY_SHARED_MEMORY_VALUE : 0)
            | (mailbox != null ? Capability.CAPABILITY_MAILBOX_VALUE : 0);
    ToShim message =
        ToShim.newBuilder()
            .setWelcome(
                Welcome.newBuilder()
                    .setVersion(VERSION)
                    .setCapabilities(capabilities)
                    .setPeerSecret(peerSecret)
                    .addAllMissing(missing)
                    .setClockNs(System.nanoTime())
                    .setGraceMs(assignment.getGraceMs()))
            .build();
    return mailbox != null ? Frame.passing(message, mailbox.descriptor()) : Frame.of(message);
  }

  private static boolean asks(Hello hello, Capability capability) {
    return (hello.getCapabilities() & capability.getNumber()) != 0;
  }

  private static IOException refuse(Framed framed, String reason) throws IOException {
    framed.send(fatal(reason));
    return new IOException(reason);
  }

  private static ToShim fatal(String reason) {
    return ToShim.newBuilder().setFatal(Fatal.newBuilder().setMessage(reason)).build();
  }
}
