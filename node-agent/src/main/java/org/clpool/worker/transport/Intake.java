package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.util.UncheckedBooleanSupplier;
import io.netty.util.concurrent.Future;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.NotYetConnectedException;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The end of every connection's pipeline. It fills one target after another with the stream's
 * bytes. If the target is native memory, and no handler before this one needs the bytes, the socket
 * reads straight into it and no further. Used inside the loop.
 */
final class Intake extends ChannelInboundHandlerAdapter {
  private static final int READ_AHEAD_BYTES = 16 << 10;
  private static final int MAX_READ_BYTES = 256 << 10;
  // A frame's start, and then its payload.
  private static final int READS_PER_TURN = 2;
  private static final int MAX_EARLY_READS = 16;
  // A cipher may hold most of a record that has already left the socket.
  private static final int HELD_BACK_BYTES = 32 << 10;

  private final Channel channel;
  private final Consumer<Throwable> onEnd;
  private final ArrayDeque<ByteBuf> early = new ArrayDeque<>();
  private ByteBuf target = Unpooled.EMPTY_BUFFER;
  private @Nullable Runnable whenFull;
  private boolean first = true;
  private boolean filling;
  private boolean stopped;

  /** {@code onEnd} hears of each failure, also of a {@code whenFull}, and of the stream's end. */
  Intake(Channel channel, Consumer<Throwable> onEnd) {
    this.channel = channel;
    this.onEnd = onEnd;
    channel.config().setRecvByteBufAllocator(new Reads());
    channel.pipeline().addLast(this);
  }

  /** Lets the stream pass through this handler from now on. */
  void putBehind(ChannelHandler handler) {
    first = false;
    channel.pipeline().addFirst(handler);
  }

  /** Decrypts the stream from now on. The future is done when the handshake has succeeded. */
  Future<?> startTls(SslContext context) {
    Cipher cipher = new Cipher(context, channel, this);
    putBehind(cipher);
    return cipher.handshake;
  }

  /**
   * The target, if the stream's next bytes may be put straight into it. Pass it on or release it.
   */
  @Nullable ByteBuf lendTarget() {
    return whenFull != null && early.isEmpty() && target.isDirect() ? target.retain() : null;
  }

  /** Fills the whole of a buffer that stays the caller's, and then runs the task. */
  void fill(ByteBuf next, Runnable then) {
    target = next.clear();
    whenFull = then;
    if (!filling) {
      advance();
    }
  }

  /** Lets go of the target, and drops all that has come or will come. */
  void stop() {
    stopped = true;
    whenFull = null;
    early.forEach(ByteBuf::release);
    early.clear();
  }

  @Override
  @SuppressWarnings("ReferenceEquality") // Buffers are equal if their bytes are.
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    if (bytes == target || stopped) {
      bytes.release();
    } else {
      early.add(bytes);
    }
    advance();
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) throws IOException {
    if (channel instanceof Stream stream) {
      stream.expect(whenFull == null ? 0 : target.writableBytes() - (first ? 0 : HELD_BACK_BYTES));
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    onEnd.accept(new EOFException("the other end closed the connection"));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    // Netty says this when it shuts a reset socket's output after a failed write.
    if (!(cause instanceof NotYetConnectedException)) {
      onEnd.accept(cause);
    }
  }

  private void advance() {
    filling = true;
    try {
      for (Runnable then = whenFull; then != null && takeEarly(); then = whenFull) {
        whenFull = null;
        then.run();
      }
    } finally {
      filling = false;
    }
    channel.config().setAutoRead(early.size() < MAX_EARLY_READS);
  }

  /** Returns whether the target is full. */
  private boolean takeEarly() {
    while (target.isWritable() && !early.isEmpty()) {
      ByteBuf bytes = early.element();
      target.writeBytes(bytes, Math.min(bytes.readableBytes(), target.writableBytes()));
      if (!bytes.isReadable()) {
        early.remove().release();
      }
    }
    return !target.isWritable();
  }

  /** Chooses the memory for each read of the socket. */
  private final class Reads extends DefaultMaxMessagesRecvByteBufAllocator {
    Reads() {
      super(READS_PER_TURN);
    }

    @Override
    public ExtendedHandle newHandle() {
      return new MaxMessageHandle() {
        @Override
        public ByteBuf allocate(ByteBufAllocator allocator) {
          ByteBuf place = first ? lendTarget() : null;
          return place != null ? place : super.allocate(allocator);
        }

        @Override
        public int guess() {
          return Math.max(READ_AHEAD_BYTES, Math.min(target.writableBytes(), MAX_READ_BYTES));
        }

        @Override
        public boolean continueReading(UncheckedBooleanSupplier mayHaveMore) {
          return whenFull != null && super.continueReading(mayHaveMore);
        }
      };
    }
  }
}
