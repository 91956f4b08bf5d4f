package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.FileRegion;
import io.netty.channel.unix.Errors;
import io.netty.channel.unix.UnixChannel;
import io.netty.util.AbstractReferenceCounted;
import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import org.clpool.worker.os.Native;

/**
 * Bytes that Netty cannot write as they must go: with a descriptor beside them, or without a copy.
 * A channel takes them as it would a part of a file.
 */
final class NativeWrite extends AbstractReferenceCounted implements FileRegion {
  private final UnixChannel channel;
  private final ByteBuf bytes;
  private final long address;
  private final int size;
  private final int descriptor;
  private int sent;

  /** Takes over the direct buffer, and the descriptor unless that is -1. */
  NativeWrite(UnixChannel channel, ByteBuf bytes, int descriptor) {
    this.channel = channel;
    this.bytes = bytes;
    this.descriptor = descriptor;
    address = Native.address(bytes.nioBuffer());
    size = bytes.readableBytes();
  }

  /**
   * What to write for a payload that is sent from where it lies. Ordinary pages must stay as they
   * are until the other end has read them.
   */
  static Object payload(UnixChannel channel, long address, int size, boolean ordinaryPages) {
    ByteBuf bytes = Unpooled.wrappedBuffer(Native.view(address, size));
    boolean clear = channel.pipeline().get(Cipher.class) == null;
    return ordinaryPages && clear ? new NativeWrite(channel, bytes, -1) : bytes;
  }

  @Override
  public long transferTo(WritableByteChannel unused, long position) throws IOException {
    int passed = sent == 0 ? descriptor : -1;
    int result = Native.send(channel.fd().intValue(), address + sent, size - sent, passed);
    int count = result >= 0 ? result : Errors.ioResult("send", result);
    sent += count;
    return count;
  }

  @Override
  protected void deallocate() {
    bytes.release();
    if (descriptor >= 0) {
      Native.close(descriptor);
    }
  }

  @Override
  public long position() {
    return 0;
  }

  @Override
  public long count() {
    return size;
  }

  @Override
  public long transferred() {
    return sent;
  }

  @Override
  @Deprecated
  @SuppressWarnings("InlineMeSuggester") // Netty's old spelling.
  public long transfered() {
    return sent;
  }

  @Override
  public FileRegion retain() {
    return retain(1);
  }

  @Override
  public FileRegion retain(int increment) {
    super.retain(increment);
    return this;
  }

  @Override
  public FileRegion touch() {
    return this;
  }

  @Override
  public FileRegion touch(Object hint) {
    return this;
  }
}
