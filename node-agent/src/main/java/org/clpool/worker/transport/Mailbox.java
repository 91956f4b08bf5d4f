package org.clpool.worker.transport;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.FileRegion;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/**
 * Lets a Unix socket's bytes go through shared memory while their reader polls; see
 * CAPABILITY_MAILBOX. The memory lasts as long as the process, which has one such connection.
 */
final class Mailbox extends ChannelDuplexHandler {
  private static final int SLOT_BYTES = 16 << 10;
  private static final int CAPACITY = SLOT_BYTES - Long.BYTES;
  private static final int TO_WORKER = 0;
  private static final int TO_SHIM = SLOT_BYTES;
  private static final long CLOSED = 0;
  private static final long OPEN = 1;
  private static final long FULL = 2;
  private static final VarHandle STATE =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  /** For the Welcome, which takes it over. */
  final int descriptor;

  private final ByteBuffer slots;
  private final ByteBuf bytes;
  private @Nullable ChannelHandlerContext context;
  private long socketBytesRead;
  private long socketBytesWritten;

  private Mailbox(int descriptor, long address) {
    this.descriptor = descriptor;
    slots = Native.view(address, 2 * SLOT_BYTES);
    bytes = Unpooled.wrappedBuffer(slots);
  }

  /** Null if there is no memory or no descriptor. */
  static @Nullable Mailbox create() {
    int descriptor = Native.sealedMemory(2 * SLOT_BYTES);
    long address = descriptor < 0 ? 0 : Native.map(descriptor, 2 * SLOT_BYTES);
    if (address == 0 && descriptor >= 0) {
      Native.close(descriptor);
    }
    return address == 0 ? null : new Mailbox(descriptor, address);
  }

  /** Whoever attends the loop next must poll, or close. */
  void open() {
    if (state() == CLOSED) {
      swap(TO_WORKER, CLOSED, 4 * socketBytesRead + OPEN);
    }
  }

  /** Passes on what has come, returns whether anything had, and leaves the slot open. */
  boolean poll() {
    boolean found = state() % 4 == FULL && close();
    open();
    return found;
  }

  /** The same, but leaves the slot closed, so that the shim's next bytes wake the loop. */
  boolean close() {
    swap(TO_WORKER, 4 * socketBytesRead + OPEN, CLOSED);
    long state = state();
    if (state == CLOSED || context == null) {
      return false;
    }
    long size = state / 4;
    if (state % 4 == FULL && size <= CAPACITY) {
      // The shim does not touch a full slot, and the reader keeps nothing of what it is given.
      context.fireChannelRead(bytes.retainedSlice(TO_WORKER + Long.BYTES, (int) size));
    } else {
      context.fireExceptionCaught(new ProtocolViolation("the mailbox's state makes no sense"));
    }
    STATE.setVolatile(slots, TO_WORKER, CLOSED);
    return true;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext own) {
    context = own;
  }

  @Override
  public void channelRead(ChannelHandlerContext own, Object message) {
    close();
    socketBytesRead += ((ByteBuf) message).readableBytes();
    own.fireChannelRead(message);
  }

  @Override
  public void channelInactive(ChannelHandlerContext own) {
    close();
    context = null;
    own.fireChannelInactive();
  }

  @Override
  public void write(ChannelHandlerContext own, Object message, ChannelPromise promise) {
    if (message instanceof ByteBuf frames && post(frames)) {
      frames.release();
      promise.setSuccess();
      return;
    }
    socketBytesWritten +=
        message instanceof ByteBuf frames ? frames.readableBytes() : ((FileRegion) message).count();
    own.write(message, promise);
  }

  private boolean post(ByteBuf frames) {
    long open = 4 * socketBytesWritten + OPEN;
    int size = frames.readableBytes();
    if (size > CAPACITY || (long) STATE.getVolatile(slots, TO_SHIM) != open) {
      return false;
    }
    bytes.setBytes(TO_SHIM + Long.BYTES, frames, frames.readerIndex(), size);
    return swap(TO_SHIM, open, 4L * size + FULL);
  }

  private long state() {
    return (long) STATE.getVolatile(slots, TO_WORKER);
  }

  private boolean swap(int slot, long from, long to) {
    return STATE.compareAndSet(slots, slot, from, to);
  }
}
