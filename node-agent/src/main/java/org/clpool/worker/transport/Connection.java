package org.clpool.worker.transport;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelPromise;
import io.netty.handler.ssl.SslContext;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.clpool.proto.Frames;
import org.clpool.worker.engine.contract.Limits;
import org.jspecify.annotations.Nullable;

/**
 * A connection for code that may block, on a loop of its own that the calling thread turns. In
 * clear it never reads past a frame, so TLS can start after any. One thread at a time may call.
 */
public final class Connection implements AutoCloseable {
  private final Loop loop = new Loop();
  private final Stream channel;
  private final Intake intake;
  private final ByteBuffer small = ByteBuffer.allocateDirect(Limits.HANDSHAKE_MESSAGE_BYTES);
  private @Nullable Throwable failure;
  private @Nullable Future<?> deadline;
  private int receiveSeconds;
  private int sendSeconds;
  private boolean closed;

  /** Takes over the descriptor. */
  public Connection(int descriptor) throws IOException {
    loop.enter();
    try {
      channel = Stream.adopt(descriptor, loop);
      intake = new Intake(channel, this::fail);
    } catch (IOException e) {
      loop.destroy();
      throw e;
    } finally {
      loop.exit();
    }
  }

  /** Fails a call that has got nowhere for so long. Zero is no bound. */
  public void setTimeouts(int receiveSeconds, int sendSeconds) {
    this.receiveSeconds = receiveSeconds;
    this.sendSeconds = sendSeconds;
  }

  /** Fails all calls after so long from now. Zero is never. */
  void setDeadline(long millis) {
    if (deadline != null) {
      deadline.cancel(false);
    }
    Runnable late = () -> fail(new IOException("the other end is too slow"));
    deadline = millis == 0 ? null : loop.schedule(late, millis, TimeUnit.MILLISECONDS);
  }

  /** Whether it is a Unix socket or on loopback. */
  boolean isLocal() {
    return channel.isLocal();
  }

  public void startTls(SslContext context) throws IOException {
    await(receiveSeconds, () -> 0, () -> intake.startTls(context));
  }

  public void send(MessageLite message) throws IOException {
    write(ByteBuffer.wrap(Frames.encode(message)));
  }

  /** Sends bare bytes; see {@link NativeWrite#payload}. */
  void send(long address, long size, boolean ordinaryPages) throws IOException {
    // In pieces, each of which has the whole timeout.
    for (long done = 0; done < size; done += Limits.PAYLOAD_BYTES) {
      int piece = (int) Math.min(Limits.PAYLOAD_BYTES, size - done);
      Object bytes = NativeWrite.payload(channel, address + done, piece, ordinaryPages);
      await(sendSeconds, () -> 0, () -> channel.writeAndFlush(bytes));
    }
  }

  /** Reads a frame up to its payload, which the caller must read next. */
  public <T> T receive(Parser<T> parser) throws IOException {
    read(small.clear().limit(Frames.HEADER_BYTES));
    Header header = Header.read(Unpooled.wrappedBuffer(small));
    if (!header.fits(small.capacity())) {
      throw new IOException("the other end sent a frame that is too large");
    }
    read(small.limit(header.messageSize()));
    byte[] message = new byte[header.messageSize()];
    small.get(message);
    return parser.parseFrom(message);
  }

  /** Writes the buffer from its position to its limit, and moves neither. */
  public void write(ByteBuffer bytes) throws IOException {
    await(sendSeconds, () -> 0, () -> channel.writeAndFlush(Unpooled.wrappedBuffer(bytes)));
  }

  /** Fills the buffer likewise. After a failure, nothing touches it any more. */
  public void read(ByteBuffer bytes) throws IOException {
    ByteBuf target = Unpooled.wrappedBuffer(bytes);
    await(
        receiveSeconds,
        target::writerIndex,
        () -> {
          ChannelPromise full = channel.newPromise();
          intake.fill(target, full::setSuccess);
          return full;
        });
  }

  @Override
  public void close() {
    loop.enter();
    try {
      if (!closed) {
        closed = true;
        fail(new IOException("the connection was closed"));
        intake.stop();
        channel.closeAtOnce();
        loop.destroy();
      }
    } finally {
      loop.exit();
    }
  }

  /** Starts something inside the loop, and turns that until it is done. A failure closes. */
  private void await(int seconds, IntSupplier progress, Supplier<Future<?>> start)
      throws IOException {
    Future<?> result;
    loop.enter();
    try {
      result = closed ? channel.newPromise() : start.get();
      while (!result.isDone() && failure == null) {
        int before = progress.getAsInt();
        Future<?> period =
            seconds == 0
                ? channel.newPromise()
                : loop.schedule(() -> {}, seconds, TimeUnit.SECONDS);
        while (!result.isDone() && !period.isDone() && failure == null) {
          loop.turn(true);
        }
        if (!period.cancel(false) && !result.isDone()) {
          // On a slow link, bytes may still be gathering.
          channel.expect(0);
          loop.turn(false);
          if (!result.isDone() && progress.getAsInt() == before) {
            fail(new IOException("the other end is silent"));
          }
        }
      }
    } finally {
      loop.exit();
    }
    if (!result.isSuccess()) {
      Throwable cause = Objects.requireNonNull(result.isDone() ? result.cause() : failure);
      close();
      throw cause instanceof IOException broken ? broken : new IOException(cause);
    }
  }

  private void fail(Throwable cause) {
    if (failure == null) {
      failure = cause;
    }
  }
}
