package org.clpool.agent.session;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.clpool.proto.Frames;

/**
 * Reads one frame as a {@code byte[]} each time that auto-read is turned on, and never asks the
 * socket for a byte beyond it: what follows belongs to a worker.
 */
final class ExactFrameReader extends SimpleChannelInboundHandler<ByteBuf> {
  private static final int MAX_MESSAGE_BYTES = 64 * 1024;

  private byte[] frame = new byte[Frames.HEADER_BYTES];
  private int filled;

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    context.channel().config().setRecvByteBufAllocator(new RestOfFrame());
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) throws IOException {
    int size = bytes.readableBytes();
    bytes.readBytes(frame, filled, size);
    filled += size;
    if (filled == Frames.HEADER_BYTES) {
      int messageSize = ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN).getInt();
      // Frames.read refuses any other size.
      if (messageSize > 0 && messageSize <= MAX_MESSAGE_BYTES) {
        frame = Arrays.copyOf(frame, Frames.HEADER_BYTES + messageSize);
      }
    }
    if (filled == frame.length) {
      ByteArrayInputStream whole = new ByteArrayInputStream(frame);
      frame = new byte[Frames.HEADER_BYTES];
      filled = 0;
      context.channel().config().setAutoRead(false);
      context.fireChannelRead(Frames.read(whole, MAX_MESSAGE_BYTES));
    }
  }

  private final class RestOfFrame extends DefaultMaxMessagesRecvByteBufAllocator {
    @Override
    @SuppressWarnings("deprecation") // The interface still returns the old type.
    public Handle newHandle() {
      return new MaxMessageHandle() {
        @Override
        public int guess() {
          return frame.length - filled;
        }
      };
    }
  }
}
