package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.Frames;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.os.Native;

/** Jazzer's target: a worker's frames from its shim, arriving in pieces of any size. */
public final class FrameFuzzer {
  private static final ByteBuffer PAYLOAD = ByteBuffer.allocateDirect(Limits.PAYLOAD_BYTES);

  private static final SessionLoop LOOP = new SessionLoop();

  private FrameFuzzer() {}

  /** The first byte gives the size of the pieces. */
  public static void fuzzerTestOneInput(byte[] data) {
    if (data.length == 0) {
      return;
    }
    int pieceBytes = 1 + (data[0] & 0xFF);
    ByteBuffer rest = ByteBuffer.wrap(data, 1, data.length - 1);
    read(rest.duplicate(), pieceBytes);
    read(numbered(rest), pieceBytes);
  }

  /** Gives sound headers to frames that each follow two bytes: their message and payload sizes. */
  private static ByteBuffer numbered(ByteBuffer input) {
    ByteBuffer frames =
        ByteBuffer.allocate(input.remaining() * Frames.HEADER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (long sequence = 1; input.remaining() >= 2; sequence++) {
      int messageSize = input.get() & 0xFF;
      int payloadSize = input.get() & 0xFF;
      byte[] body = new byte[Math.min(messageSize + payloadSize, input.remaining())];
      input.get(body);
      frames.putInt(messageSize).putInt(payloadSize).putLong(sequence).putLong(0).put(body);
    }
    return frames.flip();
  }

  private static void read(ByteBuffer bytes, int pieceBytes) {
    EmbeddedChannel channel = new EmbeddedChannel();
    List<Throwable> failures = new ArrayList<>();
    Outbox outbox = new Outbox(LOOP, failures::add);
    AtomicLong taken = new AtomicLong();
    Inbox.Handler handler =
        (message, payloadSize) -> {
          if (payloadSize == 0) {
            taken.incrementAndGet();
          } else if (message.hasData() || message.getCommand().hasWrite()) {
            return new Landing(Native.address(PAYLOAD), taken::incrementAndGet);
          }
          return null;
        };
    Inbox inbox = new Inbox(new Intake(channel, failures::add), outbox, handler, new AtomicLong());
    inbox.start();
    ByteBuf rest = Unpooled.wrappedBuffer(bytes);
    while (rest.isReadable() && failures.isEmpty()) {
      channel.writeInbound(rest.readRetainedSlice(Math.min(pieceBytes, rest.readableBytes())));
    }
    inbox.stop();
    if (!failures.stream().allMatch(ProtocolViolation.class::isInstance)) {
      throw new AssertionError("bad input is not merely refused", failures.get(0));
    }
    // Otherwise a resumed session would lose a frame, or act on one twice.
    if (taken.get() != outbox.received()) {
      throw new AssertionError("not all and only whole frames count as received");
    }
  }
}
