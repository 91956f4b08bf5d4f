package org.clpool.worker.link;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import org.clpool.proto.Pong;
import org.clpool.proto.ToShim;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.SessionEnded;
import org.jspecify.annotations.Nullable;

/**
 * All that goes to the shim, across connections. There is no writing thread: whoever has something
 * to send writes it, along with whatever others add meanwhile. A frame gets its sequence number
 * only then, so small frames pass the bulk chunks that wait their turn.
 */
public final class Outbox {
  /** Past this much unacknowledged, senders wait for the shim. */
  private static final long MAX_HELD_BYTES = 16 << 20;

  private static final Frame PONG =
      Frame.of(ToShim.newBuilder().setPong(Pong.getDefaultInstance()).build());
  private static final Frame ACKNOWLEDGEMENT = Frame.of(ToShim.getDefaultInstance());

  private final BiConsumer<Connection, IOException> onFailure;
  private final Semaphore bulkTurn = new Semaphore(1, true);

  // The writing thread's.
  private final FrameWriter writer = new FrameWriter();
  private final List<Frame> batch = new ArrayList<>();

  private final ReentrantLock lock = new ReentrantLock();
  private final Condition writable = lock.newCondition();
  private final Condition acknowledged = lock.newCondition();
  private final ArrayDeque<Frame> waiting = new ArrayDeque<>();
  private final ArrayDeque<Frame> unacknowledged = new ArrayDeque<>();
  private @Nullable Connection connection;
  private @Nullable Frame welcome;
  private @Nullable Frame fatal;
  private boolean writing;
  private boolean closed;
  private int pongsDue;
  private long heldBytes;
  private long lastSequence;
  private long sentBytes;
  private volatile long lastAcknowledged;

  // What has come from the shim whole, how much of that it has been told, and must be told.
  private volatile long received;
  private volatile long told;
  private long mustTell;

  Outbox(BiConsumer<Connection, IOException> onFailure) {
    this.onFailure = onFailure;
  }

  /** Sends a frame, or leaves it to the thread that is writing. It may block. */
  public void send(Frame frame) {
    send(List.of(frame));
  }

  /** Sends frames in order, in one write if they are small. It may block. */
  public void send(List<Frame> frames) {
    lock.lock();
    try {
      while (heldBytes > MAX_HELD_BYTES && !closed) {
        acknowledged.awaitUninterruptibly();
      }
      for (int i = 0; i < frames.size(); i++) {
        add(frames.get(i));
      }
      writeAll();
    } finally {
      lock.unlock();
    }
  }

  /** Writes one chunk of a transfer. Transfers take turns, and wait while there is no link. */
  public void sendBulk(Frame frame) {
    bulkTurn.acquireUninterruptibly();
    lock.lock();
    try {
      while ((writing || connection == null) && !closed) {
        writable.awaitUninterruptibly();
      }
      if (closed) {
        throw new SessionEnded();
      }
      add(frame);
      writeAll();
    } finally {
      lock.unlock();
      bulkTurn.release();
    }
  }

  /** Blocks until the shim has taken in a frame that was sent. */
  public void awaitAcknowledgement(Frame frame) {
    lock.lock();
    try {
      while (frame.sequence == 0 || frame.sequence > lastAcknowledged) {
        if (closed) {
          throw new SessionEnded();
        }
        acknowledged.awaitUninterruptibly();
      }
    } finally {
      lock.unlock();
    }
  }

  public long sentBytes() {
    lock.lock();
    try {
      return sentBytes;
    } finally {
      lock.unlock();
    }
  }

  /** Takes note of the acknowledgement in a header from the shim. */
  void acknowledge(long sequence) {
    if (sequence >= 0 && sequence <= lastAcknowledged) {
      return;
    }
    lock.lock();
    try {
      ProtocolViolation.require(
          sequence >= 0 && sequence <= lastSequence, "a frame that was never sent is acknowledged");
      while (!unacknowledged.isEmpty() && unacknowledged.getFirst().sequence <= sequence) {
        heldBytes -= unacknowledged.removeFirst().heapBytes();
      }
      lastAcknowledged = sequence;
      acknowledged.signalAll();
    } finally {
      lock.unlock();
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

  /** Makes the next {@link #flush} acknowledge, or answer a Ping. It never blocks. */
  void owe(boolean pong) {
    lock.lock();
    try {
      mustTell = received;
      pongsDue = Math.min(pongsDue + (pong ? 1 : 0), 1024);
    } finally {
      lock.unlock();
    }
  }

  void flush() {
    lock.lock();
    try {
      writeAll();
    } finally {
      lock.unlock();
    }
  }

  /** The next {@link #flush} sends the Welcome there, and then all that is unacknowledged. */
  void connect(Connection fresh, Frame greeting) {
    lock.lock();
    try {
      connection = fresh;
      welcome = greeting;
    } finally {
      lock.unlock();
    }
  }

  void disconnect(Connection lost) {
    lock.lock();
    try {
      if (lost.equals(connection)) {
        connection = null;
      }
    } finally {
      lock.unlock();
    }
  }

  /** Makes {@code last} the final frame, for the next {@link #flush}, and wakes all who wait. */
  void close(Frame last) {
    lock.lock();
    try {
      closed = true;
      fatal = last;
      writable.signalAll();
      acknowledged.signalAll();
    } finally {
      lock.unlock();
    }
  }

  /** Waits, for a time, until the final frame has been written. */
  void awaitClosed(long millis) {
    lock.lock();
    try {
      long nanos = TimeUnit.MILLISECONDS.toNanos(millis);
      while (connection != null && (writing || fatal != null) && nanos > 0) {
        nanos = writable.awaitNanos(nanos);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      lock.unlock();
    }
  }

  private void add(Frame frame) {
    if (!closed) {
      waiting.add(frame);
      heldBytes += frame.heapBytes();
    }
  }

  /** Called with the lock held, which it gives up during each write. */
  private void writeAll() {
    if (writing) {
      return;
    }
    writing = true;
    try {
      for (Connection target = connection; target != null && gather(); target = connection) {
        write(target);
      }
    } finally {
      writing = false;
      writable.signalAll();
    }
  }

  private boolean gather() {
    batch.clear();
    if (welcome != null) {
      batch.add(welcome);
      batch.addAll(unacknowledged);
      welcome = null;
    }
    for (; pongsDue > 0; pongsDue--) {
      batch.add(PONG);
    }
    for (Frame frame = waiting.poll(); frame != null; frame = waiting.poll()) {
      frame.sequence = ++lastSequence;
      unacknowledged.add(frame);
      batch.add(frame);
    }
    if (fatal != null) {
      batch.add(fatal);
      fatal = null;
    } else if (batch.isEmpty() && mustTell > told && !closed) {
      batch.add(ACKNOWLEDGEMENT);
    }
    return !batch.isEmpty();
  }

  private void write(Connection target) {
    long acknowledgement = received;
    told = acknowledgement;
    long count = 0;
    lock.unlock();
    try {
      count = writer.write(target, batch, acknowledgement);
    } catch (IOException e) {
      disconnect(target);
      onFailure.accept(target, e);
    } finally {
      lock.lock();
    }
    sentBytes += count;
  }
}
