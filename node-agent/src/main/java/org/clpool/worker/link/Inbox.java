package org.clpool.worker.link;

import static org.clpool.worker.ProtocolViolation.require;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.ToWorker;
import org.clpool.worker.Limits;
import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.codec.Incoming;
import org.clpool.worker.codec.PlainCommand;
import org.clpool.worker.codec.Shortcut;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * All that comes from the shim, across connections. The thread that holds its monitor is "the
 * reader": it decodes and checks, never calls a driver and never writes. What may block, it defers.
 */
public final class Inbox {
  private static final int BUFFER_BYTES = 128 << 10;
  private static final int BULK_BYTES = 64 << 10;
  // Where a bulk chunk is likely to follow, little is read ahead, as that part must be copied.
  private static final int SHORT_READ_BYTES = 256;
  private static final int ACKNOWLEDGE_FRAMES = 256;
  private static final int ACKNOWLEDGE_BYTES = 1 << 20;

  /** Acts on the shim's messages, on the reader's thread. */
  public interface Handler {
    /**
     * Takes one message, exactly once. If the frame has a payload, this must call {@link
     * #readPayload} before it changes anything: a frame that is cut short comes again.
     */
    void handle(Incoming message, int payloadSize) throws IOException;
  }

  private final Outbox outbox;
  private final Runnable flush;
  private final Handler handler;
  private final ByteBuffer buffer =
      ByteBuffer.allocateDirect(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private final long address = Native.address(buffer);
  private final byte[] smallMessage = new byte[4096];
  private final List<Runnable> deferred = new ArrayList<>();

  private @Nullable Connection connection;
  private @Nullable Runnable chore;
  private int start;
  private int end;
  private boolean afterBulk;
  private long sequence;
  private int payloadLeft;
  private long lastOwed;
  private long bytesSinceTold;
  private final AtomicLong receivedBytes = new AtomicLong();
  private volatile boolean leaving;

  Inbox(Outbox outbox, Handler handler) {
    this.outbox = outbox;
    this.flush = outbox::flush;
    this.handler = handler;
  }

  /**
   * Runs a task that may block. The reader's own thread takes the first of a batch, so that a lone
   * command changes threads not once. See {@link ShimLink#freeSocket}.
   */
  public void defer(Runnable task) {
    if (!deferred.contains(task)) {
      deferred.add(task);
    }
  }

  /** Runs a task that is in no hurry, once per batch, after that first task. */
  public void deferChore(Runnable task) {
    chore = task;
  }

  /** Reads the whole payload of the frame in hand to this address. */
  public void readPayload(long target) throws IOException {
    int size = payloadLeft;
    int buffered = Math.min(size, end - start);
    Native.copy(address + start, target, buffered);
    start += buffered;
    if (buffered < size) {
      handOver();
      source().readFully(target + buffered, size - buffered);
    }
    afterBulk = size > BULK_BYTES;
    payloadLeft = 0;
    outbox.setReceived(sequence);
  }

  public long receivedBytes() {
    return receivedBytes.get();
  }

  boolean isLeaving() {
    return leaving;
  }

  /** Waits for the old connection's reader, and drops the frame that it left unfinished. */
  synchronized void connect(Connection fresh) {
    connection = fresh;
    start = 0;
    end = 0;
  }

  /** Opens a mailbox between two reads. */
  synchronized void open(Mailbox mailbox) {
    mailbox.open();
  }

  /**
   * Returns whether bytes have arrived. The caller must then {@link #read}, as they wake nobody.
   */
  synchronized boolean fetch(Connection from) throws IOException {
    if (!from.equals(connection)) {
      throw new IOException("the connection was replaced");
    }
    if (start == end) {
      end = from.read(address, afterBulk ? SHORT_READ_BYTES : BUFFER_BYTES, false);
      start = 0;
    }
    return start < end || from.hasBuffered();
  }

  /** Takes in all that has arrived, up to the end of a frame. Returns a task for the caller. */
  synchronized @Nullable Runnable read(Connection from) throws IOException {
    boolean more = fetch(from);
    try {
      for (; more; more = start < end || (from.hasBuffered() && fetch(from))) {
        if (start < end) {
          readFrame();
        }
      }
      return takeOwnTasks();
    } finally {
      start = end;
      handOver();
    }
  }

  private @Nullable Runnable takeOwnTasks() {
    Runnable last = chore;
    chore = null;
    if (deferred.isEmpty()) {
      return last;
    }
    Runnable first = deferred.remove(0);
    if (last == null) {
      return first;
    }
    return () -> {
      first.run();
      last.run();
    };
  }

  private void readFrame() throws IOException {
    need(Framed.HEADER_BYTES);
    int messageSize = buffer.getInt(start);
    int payloadSize = buffer.getInt(start + 4);
    sequence = buffer.getLong(start + 8);
    outbox.acknowledge(buffer.getLong(start + 16));
    start += Framed.HEADER_BYTES;
    require(messageSize >= 0 && messageSize <= Limits.MESSAGE_BYTES, "a message is over 128 MiB");
    require(payloadSize >= 0 && payloadSize <= Limits.PAYLOAD_BYTES, "a payload is over 1 MiB");
    afterBulk = false;
    Incoming message = readMessage(messageSize);
    long frameBytes = (long) Framed.HEADER_BYTES + messageSize + payloadSize;
    if (sequence == 0) {
      require(payloadSize == 0, "a frame with no sequence number has a payload");
      handleUnnumbered(message);
    } else {
      require(sequence == outbox.received() + 1, "a frame is out of sequence");
      payloadLeft = payloadSize;
      if (payloadSize == 0) {
        outbox.setReceived(sequence);
      }
      handler.handle(message, payloadSize);
      require(payloadLeft == 0, "a message has a payload that it must not have");
      // A command's Done is its acknowledgement, and queues bound the bytes that wait for one.
      acknowledgeIfDue(
          frameBytes - (message instanceof PlainCommand ? payloadSize : 0),
          message instanceof Incoming.Rare rare && rare.message().getData().getAcknowledge());
    }
    receivedBytes.addAndGet(frameBytes);
  }

  private void handleUnnumbered(Incoming message) {
    if (!(message instanceof Incoming.Rare rare)) {
      throw new ProtocolViolation("a command, a new buffer or a release has no sequence number");
    }
    ToWorker.KindCase kind = rare.message().getKindCase();
    switch (kind) {
      case PING -> owe(true);
      case LEAVING -> leaving = true;
      case KIND_NOT_SET -> {}
      default -> throw new ProtocolViolation(kind + " has no sequence number");
    }
  }

  private void acknowledgeIfDue(long frameBytes, boolean asked) {
    long unacknowledged = sequence - Math.max(lastOwed, outbox.told());
    bytesSinceTold = unacknowledged <= 1 ? frameBytes : bytesSinceTold + frameBytes;
    if (asked || unacknowledged >= ACKNOWLEDGE_FRAMES || bytesSinceTold >= ACKNOWLEDGE_BYTES) {
      lastOwed = sequence;
      owe(false);
    }
  }

  private void owe(boolean pong) {
    outbox.owe(pong);
    defer(flush);
  }

  private Incoming readMessage(int size) throws IOException {
    byte[] bytes = size <= smallMessage.length ? smallMessage : new byte[size];
    for (int done = 0; done < size; ) {
      need(1);
      int count = Math.min(size - done, end - start);
      buffer.get(start, bytes, done, count);
      start += count;
      done += count;
    }
    Incoming usual = Shortcut.decode(bytes, size);
    return usual != null ? usual : Incoming.of(parse(bytes, size));
  }

  private ToWorker parse(byte[] bytes, int size) {
    try {
      if (size <= smallMessage.length) {
        return ToWorker.parser().parseFrom(bytes, 0, size);
      }
      // The array is this message's own, so a source or a binary need not be copied out of it.
      CodedInputStream input = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
      input.enableAliasing(true);
      return ToWorker.parser().parseFrom(input);
    } catch (InvalidProtocolBufferException e) {
      throw new ProtocolViolation("a message cannot be decoded: " + e.getMessage());
    }
  }

  private void need(int count) throws IOException {
    if (end - start >= count) {
      return;
    }
    buffer.limit(end).position(start);
    buffer.compact();
    end -= start;
    start = 0;
    handOver();
    while (end < count) {
      end += source().read(address + end, BUFFER_BYTES - end, true);
    }
  }

  /** Gives the deferred tasks to other threads, as this one may wait for the network. */
  private void handOver() {
    for (int i = 0; i < deferred.size(); i++) {
      Threads.run(deferred.get(i));
    }
    deferred.clear();
    if (chore != null) {
      Threads.run(chore);
      chore = null;
    }
  }

  private Connection source() throws IOException {
    if (connection == null) {
      throw new IOException("there is no connection");
    }
    return connection;
  }
}
