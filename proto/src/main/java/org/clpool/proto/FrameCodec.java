package org.clpool.proto;

import com.google.protobuf.MessageLite;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageCodec;
import java.net.ProtocolException;
import java.util.List;

/**
 * {@link Frames} for Netty: writes any protobuf message, and reads each as a {@code byte[]}. A bad
 * header raises a DecoderException once; all input after it is dropped.
 */
public final class FrameCodec extends ByteToMessageCodec<MessageLite> {
  private int maxBytes;
  private boolean broken;
  private boolean unreadInput;

  public FrameCodec(int maxBytes) {
    super(MessageLite.class);
    this.maxBytes = maxBytes;
  }

  /** Sets the limit from the next frame on. Call on the channel's thread. */
  public void limit(int maxBytes) {
    this.maxBytes = maxBytes;
  }

  /** While a message is being handled: whether more bytes came with it. */
  public boolean hasUnreadInput() {
    return unreadInput;
  }

  @Override
  protected void encode(ChannelHandlerContext context, MessageLite message, ByteBuf out) {
    out.writeBytes(Frames.encode(message));
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out)
      throws ProtocolException {
    if (broken) {
      in.skipBytes(in.readableBytes());
      return;
    }
    if (in.readableBytes() < Frames.HEADER_BYTES) {
      return;
    }
    byte[] header = new byte[Frames.HEADER_BYTES];
    in.getBytes(in.readerIndex(), header);
    int size;
    try {
      size = Frames.messageSize(header, maxBytes);
    } catch (ProtocolException e) {
      broken = true;
      throw e;
    }
    if (in.readableBytes() - Frames.HEADER_BYTES >= size) {
      byte[] message = new byte[size];
      in.skipBytes(Frames.HEADER_BYTES).readBytes(message);
      unreadInput = in.isReadable();
      out.add(message);
    }
  }
}
