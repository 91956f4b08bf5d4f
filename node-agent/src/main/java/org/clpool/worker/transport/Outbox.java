package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.unix.UnixChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.clpool.proto.Pong;
import org.clpool.proto.ToShim;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.SessionEnded;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jctools.queues.MpscUnboundedArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * All that goes to the shim, across connections. Any thread queues frames, and the loop writes
 * them. A frame gets its sequence number only then, so small frames pass the bulk chunks that wait
 * their turn. What {@link Shim} does not name is used inside the loop.
 */
final class Outbox implements Shim {
  /** Past this much unacknowledged, senders wait for the shim. */
  private static final long MAX_HELD_BYTES = 16 << 20;

  private static final int MAX_PONGS_DUE = 1024;
  private static final int QUEUE_CHUNK = 256;
  private static final Frame PONG =
      new Frame(ToShim.newBuilder().setPong(Pong.getDefaultInstance()).build());
  private static final Frame ACKNOWLEDGEMENT = new Frame(ToShim.getDefaultInstance());

  final AtomicLong sentBytes = new AtomicLong();

  private final SessionLoop loop;
  private final Consumer<Throwable> onFailure;
  private final Runnable pump = this::pump;
  private final Queue<Frame> small = new MpscUnboundedArrayQueue<>(QUEUE_CHUNK);
  private final Queue<Frame> bulk = new MpscUnboundedArrayQueue<>(QUEUE_CHUNK);
  private final AtomicLong heldBytes = new AtomicLong();
  private volatile long lastAcknowledged;
  private volatile boolean sharesMemory;
  private volatile boolean closed;

  private final ArrayDeque<Frame> unacknowledged = new ArrayDeque<>();
  private final List<Frame> batch = new ArrayList<>();
  private @Nullable UnixChannel channel;
  private @Nullable ChannelFuture lastWrite;
  private long lastSequence;
  private long lastLent;
  private int pongsDue;

  // What has come from the shim whole, how much of that it has been told, and must be told.
  private long received;
  private long told;
  private long mustTell;

  /** {@code onFailure} hears why a write to the present connection has failed. */
  Outbox(SessionLoop loop, Consumer<Throwable> onFailure) {
    this.loop = loop;
    this.onFailure = onFailure;
  }

  @Override
  public void post(ToShim message, long payload, int size) {
    Frame frame = new Frame(message);
    if (size > 0) {
      frame.copied = new byte[size];
      Native.copyOut(payload, frame.copied);
    }
    add(small, frame);
  }

  @Override
  public void flush() {
    loop.runInside(pump);
    await(() -> heldBytes.get() <= MAX_HELD_BYTES || closed);
  }

  @Override
  public Loan lend(ToShim message, long payload, int size, boolean ordinaryPages) {
    Frame frame = new Frame(message);
    frame.lent = size == 0 ? null : new Frame.Lent(payload, size, ordinaryPages);
    add(bulk, frame);
    loop.runInside(pump);
    await(() -> frame.sequence != 0);
    return () -> await(() -> frame.sequence <= lastAcknowledged);
  }

  @Override
  public boolean hasReturnedAll() {
    return bulk.isEmpty() && lastLent <= lastAcknowledged;
  }

  @Override
  public boolean sharesMemory() {
    return sharesMemory;
  }

  @Override
  public void pass(ToShim message, int descriptor) {
    Frame frame = new Frame(message);
    frame.descriptor = descriptor;
    add(small, frame);
    flush();
  }

  /** Takes note of the acknowledgement in a header from the shim. */
  void acknowledge(long sequence) {
    ProtocolViolation.require(
        sequence >= 0 && sequence <= lastSequence, "a frame that was never sent is acknowledged");
    if (sequence > lastAcknowledged) {
      while (!unacknowledged.isEmpty() && unacknowledged.getFirst().sequence <= sequence) {
        heldBytes.addAndGet(-unacknowledged.removeFirst().heapBytes());
      }
      lastAcknowledged = sequence;
      wakeSenders();
    }
  }

  long received() {
    return received;
  }

  void setReceived(long sequence) {
    received = sequence;
  }

  /** The highest sequence number that the shim has been sent an acknowledgement of. */
  long told() {
    return told;
  }

  /** Acknowledges, or answers a Ping, as soon as the connection takes more. */
  void owe(boolean pong) {
    mustTell = received;
    pongsDue = Math.min(pongsDue + (pong ? 1 : 0), MAX_PONGS_DUE);
    pump();
  }

  /** Sends the Welcome to a new connection, and then all that is unacknowledged. */
  void connect(UnixChannel fresh, Frame welcome, boolean withSegments) {
    channel = fresh;
    sharesMemory = withSegments;
    batch.add(welcome);
    batch.addAll(unacknowledged);
    gather();
    write(fresh);
  }

  void disconnect() {
    channel = null;
  }

  /** Wakes all who wait, and runs the task when {@code last} has been written, or cannot be. */
  void close(Frame last, Runnable then) {
    closed = true;
    wakeSenders();
    UnixChannel target = channel;
    channel = null;
    if (target == null) {
      then.run();
      return;
    }
    gather();
    batch.add(last);
    write(target).addListener(written -> then.run());
  }

  private void add(Queue<Frame> queue, Frame frame) {
    if (!closed) {
      heldBytes.addAndGet(frame.heapBytes());
      queue.add(frame);
    }
  }

  private void await(BooleanSupplier condition) {
    if (condition.getAsBoolean()) {
      return;
    }
    loop.attendUntil(() -> closed || condition.getAsBoolean());
    synchronized (this) {
      for (boolean over = closed; !condition.getAsBoolean(); over = closed) {
        if (over) {
          throw new SessionEnded();
        }
        Threads.await(this);
      }
    }
  }

  private synchronized void wakeSenders() {
    notifyAll();
  }

  /** Writes what waits, unless the socket has not yet taken all that came before. */
  private void pump() {
    if (channel != null && (lastWrite == null || lastWrite.isDone())) {
      gather();
      if (batch.isEmpty() && mustTell > told) {
        batch.add(ACKNOWLEDGEMENT);
      }
      if (!batch.isEmpty()) {
        write(channel);
      }
    }
  }

  private void gather() {
    for (; pongsDue > 0; pongsDue--) {
      batch.add(PONG);
    }
    // Taken first, so that all that its sender has posted before it is seen.
    Frame chunk = closed ? null : bulk.poll();
    for (Frame frame = small.poll(); frame != null; frame = small.poll()) {
      number(frame);
    }
    if (chunk != null) {
      number(chunk);
      lastLent = chunk.sequence;
      wakeSenders();
    }
  }

  private void number(Frame frame) {
    frame.sequence = ++lastSequence;
    unacknowledged.add(frame);
    batch.add(frame);
  }

  /** Writes the batch, which is not empty, in as few pieces as can be. */
  private ChannelFuture write(UnixChannel target) {
    told = received;
    ChannelFuture last = target.newSucceededFuture();
    ByteBuf out = null;
    for (Frame frame : batch) {
      if (out == null) {
        out = target.alloc().ioBuffer();
      }
      Header header = frame.header(received);
      sentBytes.addAndGet(header.frameBytes());
      header.write(out).writeBytes(frame.message).writeBytes(frame.copied);
      Frame.Lent lent = frame.lent;
      if (lent != null) {
        target.write(out);
        out = null;
        last =
            target.write(
                NativeWrite.payload(target, lent.address(), lent.size(), lent.ordinaryPages()));
      } else if (frame.descriptor >= 0) {
        // Only Unix sockets pass descriptors, and their sessions never send a frame twice.
        last = target.write(new NativeWrite(target, out, frame.descriptor));
        out = null;
      }
    }
    batch.clear();
    last = out == null ? last : target.write(out);
    lastWrite = last;
    target.flush();
    if (!last.isSuccess() || !bulk.isEmpty()) {
      last.addListener(written -> wrote(target, written.cause()));
    }
    return last;
  }

  private void wrote(UnixChannel target, @Nullable Throwable failure) {
    if (failure == null) {
      loop.execute(pump);
    } else if (target.equals(channel)) {
      channel = null;
      onFailure.accept(failure);
    }
  }
}
