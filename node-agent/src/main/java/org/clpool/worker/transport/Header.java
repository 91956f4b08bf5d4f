package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import org.clpool.proto.Frames;
import org.clpool.worker.engine.contract.Limits;

/** The start of a frame; see handshake.proto. */
record Header(int messageSize, int payloadSize, long sequence, long acknowledgement) {
  static Header read(ByteBuf in) {
    return new Header(in.readIntLE(), in.readIntLE(), in.readLongLE(), in.readLongLE());
  }

  /** Whether it announces no more than this message, and a payload within the limit. */
  boolean fits(int maxMessageBytes) {
    return Integer.compareUnsigned(messageSize, maxMessageBytes) <= 0
        && Integer.compareUnsigned(payloadSize, Limits.PAYLOAD_BYTES) <= 0;
  }

  long frameBytes() {
    return (long) Frames.HEADER_BYTES + messageSize + payloadSize;
  }

  ByteBuf write(ByteBuf out) {
    out.writeIntLE(messageSize).writeIntLE(payloadSize);
    return out.writeLongLE(sequence).writeLongLE(acknowledgement);
  }
}
