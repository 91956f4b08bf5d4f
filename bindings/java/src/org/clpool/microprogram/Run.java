package org.clpool.microprogram;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.Consumer;

/** An enqueued micro-program. It owns one reference to its event. */
public final class Run implements AutoCloseable {
  /** What a send step sent, or the piece from {@code offset} of its {@code total} bytes. */
  public record Message(int tag, ByteBuffer data, long offset, long total) {}

  private final Consumer<Message> receiver;
  private volatile RuntimeException receiverFailure;
  volatile long event;

  Run(Consumer<Message> receiver) {
    this.receiver = receiver;
  }

  /** The cl_event, for wait lists. */
  public long event() {
    if (event == 0) {
      throw new IllegalStateException("the run is closed");
    }
    return event;
  }

  /** Waits for the end and for all messages. Throws the run's failure, or else the receiver's. */
  public void await() {
    int status = Calls.await(event());
    if (status < 0) {
      throw new MicroprogramException(status, new String(Calls.reason(0, event()), UTF_8));
    }
    if (receiverFailure != null) {
      throw receiverFailure;
    }
  }

  public void cancel() {
    Calls.cancel(event());
  }

  /** Releases the event. The run goes on. */
  @Override
  public synchronized void close() {
    if (event != 0) {
      Calls.releaseEvent(event);
      event = 0;
    }
  }

  /** Called from calls.c. */
  void take(int tag, byte[] data, long offset, long total) {
    try {
      if (receiverFailure == null) {
        ByteBuffer bytes = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        receiver.accept(new Message(tag, bytes, offset, total));
      }
    } catch (RuntimeException e) {
      receiverFailure = e;
    }
  }
}
