package org.clpool.worker.link;

import org.clpool.proto.ToShim;
import org.clpool.worker.codec.Replies;

/** A frame on its way to the shim. It can be sent again until it is acknowledged. */
public final class Frame {
  private static final byte[] NONE = new byte[0];

  final byte[] message;
  final byte[] copiedPayload;
  final long lentPayload;
  final int lentSize;
  final boolean lentToSocket;
  final int descriptor;

  /** Guarded by the outbox. Zero until the frame is about to be written. */
  long sequence;

  private Frame(
      byte[] message,
      byte[] copied,
      long lent,
      int lentSize,
      boolean lentToSocket,
      int descriptor) {
    this.message = message;
    this.copiedPayload = copied;
    this.lentPayload = lent;
    this.lentSize = lentSize;
    this.lentToSocket = lentToSocket;
    this.descriptor = descriptor;
  }

  public static Frame of(ToShim message) {
    return new Frame(message.toByteArray(), NONE, 0, 0, false, -1);
  }

  /** The Done of a command that ended well and was not timed. */
  public static Frame done(long command) {
    return new Frame(Replies.done(command), NONE, 0, 0, false, -1);
  }

  /** The whole of a read. The frame takes over the array. */
  public static Frame data(long command, byte[] payload) {
    return new Frame(Replies.data(command, payload.length), payload, 0, 0, false, -1);
  }

  /**
   * The memory must stay as it is until the frame is acknowledged. With {@code toSocket}, it is not
   * even copied into the kernel.
   */
  public static Frame lending(ToShim message, long address, int size, boolean toSocket) {
    return new Frame(message.toByteArray(), NONE, address, size, toSocket, -1);
  }

  /** The frame takes over the descriptor, and closes it once it has gone out. */
  public static Frame passing(ToShim message, int descriptor) {
    return new Frame(message.toByteArray(), NONE, 0, 0, false, descriptor);
  }

  int heapBytes() {
    return message.length + copiedPayload.length + 64;
  }
}
