package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.CoalescingBufferQueue;
import io.netty.handler.ssl.SslContext;
import io.netty.util.ReferenceCountUtil;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;

/**
 * TLS in a pipeline that ends in an {@link Intake}. Unlike Netty's SslHandler, it decrypts a
 * payload straight into the memory where that belongs, and sends each piece of one while the
 * processor's cache still holds it. Used inside the loop.
 */
final class Cipher extends ChannelDuplexHandler {
  private static final int RECORD_BYTES = 16 << 10;
  private static final int PIECE_BYTES = 8 * RECORD_BYTES;
  // For the headers and tags of a piece's records, and for a flight of the handshake.
  private static final int SPARE_BYTES = 2 << 10;

  /** Done when the other end has proved itself. The intake hears of a failure. */
  final ChannelPromise handshake;

  private final SSLEngine engine;
  private final Intake intake;
  private final CoalescingBufferQueue unsent;
  private ChannelFuture lastWrite;
  private boolean sending;

  /** The start of a record. During the handshake, the engine takes only whole ones. */
  private byte[] unfinished = {};

  Cipher(SslContext tls, Channel channel, Intake intake) {
    // Only a handler's engine takes several records in a call.
    engine = tls.newHandler(ByteBufAllocator.DEFAULT).engine();
    if (!engine.getUseClientMode()) {
      // Else a caller whose first key is of another kind is asked again, which is a round trip.
      SSLParameters parameters = engine.getSSLParameters();
      parameters.setUseCipherSuitesOrder(false);
      engine.setSSLParameters(parameters);
    }
    this.intake = intake;
    unsent = new CoalescingBufferQueue(channel);
    handshake = channel.newPromise();
    lastWrite = channel.newSucceededFuture();
  }

  @Override
  public void handlerAdded(ChannelHandlerContext own) throws IOException {
    if (engine.getUseClientMode()) {
      engine.beginHandshake();
      shakeHands(own, engine.getHandshakeStatus());
    }
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext own) {
    unsent.releaseAndFailAll(own, new ClosedChannelException());
    ReferenceCountUtil.release(engine);
  }

  @Override
  public void channelRead(ChannelHandlerContext own, Object message) throws IOException {
    ByteBuf records = (ByteBuf) message;
    if (unfinished.length > 0) {
      records = Unpooled.copiedBuffer(Unpooled.wrappedBuffer(unfinished), records);
      ReferenceCountUtil.release(message);
    }
    try {
      ByteBuffer in = records.nioBuffer();
      for (boolean more = true; more && own.channel().isOpen(); ) {
        more = decrypt(own, in);
      }
      unfinished = new byte[in.remaining()];
      in.get(unfinished);
    } finally {
      records.release();
    }
  }

  @Override
  public void write(ChannelHandlerContext own, Object message, ChannelPromise promise) {
    unsent.add((ByteBuf) message, promise);
  }

  @Override
  public void flush(ChannelHandlerContext own) {
    if (sending || !handshake.isSuccess()) {
      return;
    }
    sending = true;
    try {
      while (!unsent.isEmpty() && lastWrite.isSuccess()) {
        ChannelPromise written = own.newPromise();
        ByteBuf piece = unsent.remove(PIECE_BYTES, written);
        try {
          encrypt(own, piece, written);
        } finally {
          piece.release();
        }
      }
    } catch (SSLException e) {
      lastWrite = own.newFailedFuture(e);
    } finally {
      sending = false;
    }
    if (lastWrite.cause() != null) {
      unsent.releaseAndFailAll(own, lastWrite.cause());
    }
  }

  /** Fills one buffer at most, and returns whether there may be more. */
  private boolean decrypt(ChannelHandlerContext own, ByteBuffer in) throws IOException {
    ByteBuf plain = handshake.isDone() ? intake.lendTarget() : null;
    plain = plain != null ? plain : own.alloc().ioBuffer(RECORD_BYTES + SPARE_BYTES);
    SSLEngineResult result;
    try {
      result = engine.unwrap(in, roomOf(plain));
      shakeHands(own, result.getHandshakeStatus());
    } catch (SSLException e) {
      plain.release();
      throw e;
    }
    boolean isFull = !plain.writerIndex(plain.writerIndex() + result.bytesProduced()).isWritable();
    if (result.bytesProduced() > 0) {
      own.fireChannelRead(plain);
    } else {
      plain.release();
    }
    if (result.getStatus() == Status.CLOSED) {
      throw new EOFException("the other end closed the connection");
    }
    if (result.getStatus() == Status.BUFFER_OVERFLOW && !handshake.isDone()) {
      throw new SSLException("a record of the handshake is too large");
    }
    // A server's engine tells of the handshake's end only in the call after its last record.
    return isFull
        || (in.hasRemaining() && result.getStatus() != Status.BUFFER_UNDERFLOW)
        || (!handshake.isDone() && result.bytesConsumed() > 0);
  }

  private HandshakeStatus encrypt(ChannelHandlerContext own, ByteBuf plain, ChannelPromise written)
      throws SSLException {
    ByteBuffer[] parts = plain.nioBuffers();
    ByteBuf out = own.alloc().ioBuffer(plain.readableBytes() + SPARE_BYTES);
    SSLEngineResult result;
    try {
      int left = plain.readableBytes();
      int part = 0;
      do {
        while (part < parts.length - 1 && !parts[part].hasRemaining()) {
          part++;
        }
        out.ensureWritable(left + SPARE_BYTES / 2);
        // Given several parts, the engine takes one record of each, which reorders the bytes.
        result = engine.wrap(parts[part], roomOf(out));
        out.writerIndex(out.writerIndex() + result.bytesProduced());
        left -= result.bytesConsumed();
        if (result.getStatus() == Status.CLOSED) {
          throw new SSLException("the connection was closed");
        } else if (result.getStatus() == Status.BUFFER_OVERFLOW) {
          out.ensureWritable(out.writableBytes() + RECORD_BYTES);
        }
      } while (left > 0 || result.getStatus() == Status.BUFFER_OVERFLOW);
    } catch (SSLException e) {
      out.release();
      written.setFailure(e);
      throw e;
    }
    lastWrite = own.writeAndFlush(out, written);
    if (!written.isDone()) {
      written.addListener(done -> flush(own));
    }
    return result.getHandshakeStatus();
  }

  /** Does all that the handshake needs of this end for now. */
  private void shakeHands(ChannelHandlerContext own, HandshakeStatus first) throws SSLException {
    HandshakeStatus status = first;
    while (status == HandshakeStatus.NEED_TASK || status == HandshakeStatus.NEED_WRAP) {
      Runnable task = engine.getDelegatedTask();
      if (task != null) {
        task.run();
      }
      status = encrypt(own, Unpooled.EMPTY_BUFFER, own.newPromise());
    }
    if (status == HandshakeStatus.FINISHED && handshake.trySuccess()) {
      flush(own);
    }
  }

  private static ByteBuffer roomOf(ByteBuf buffer) {
    return buffer.internalNioBuffer(buffer.writerIndex(), buffer.writableBytes());
  }
}
