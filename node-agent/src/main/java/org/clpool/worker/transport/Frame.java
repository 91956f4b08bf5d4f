package org.clpool.worker.transport;

import org.clpool.proto.ToShim;
import org.jspecify.annotations.Nullable;

/** A frame on its way to the shim. It can be sent again until it is acknowledged. */
final class Frame {
  final byte[] message;

  // At most one of these three is set, before the frame is queued.
  byte[] copied = {};
  @Nullable Lent lent;
  int descriptor = -1;

  /** Zero until the frame is about to be written. */
  volatile long sequence;

  record Lent(long address, int size, boolean ordinaryPages) {}

  Frame(ToShim message) {
    this.message = message.toByteArray();
  }

  int heapBytes() {
    return message.length + copied.length + 64;
  }

  Header header(long acknowledgement) {
    int payloadSize = lent == null ? copied.length : lent.size();
    return new Header(message.length, payloadSize, sequence, acknowledgement);
  }
}
