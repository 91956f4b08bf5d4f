package org.clpool.worker.engine.memory;

import java.nio.ByteBuffer;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** The payload path for unified memory: the windows are the buffer's own pages. */
final class MappedTransfer implements Transfer {
  private static final long MAPPED_BYTES = 256 << 20;

  private final NativeQueue queue;
  private final NativeMemory buffer;
  private final Pages pages;
  private final Box range;
  private final long flags;
  private final boolean skipsMaps;
  private final boolean forShim;
  private @Nullable ByteBuffer mapped;
  private long position;

  MappedTransfer(NativeQueue queue, Area area, Pages pages, boolean write, boolean forShim) {
    this.queue = queue;
    this.buffer = area.memory().handle();
    this.pages = pages;
    this.range = area.packed();
    this.flags = write ? Cl.MAP_WRITE_INVALIDATE_REGION : Cl.MAP_READ;
    this.skipsMaps = area.memory().device().skipsMaps();
    this.forShim = forShim;
  }

  @Override
  public int depth() {
    return 1;
  }

  @Override
  public boolean isDirect() {
    return true;
  }

  @Override
  public boolean hasNext() {
    return position < range.width();
  }

  @Override
  public Window next() {
    long start = range.x() + position;
    long size = range.width() - position;
    long address = pages.address + start;
    if (!skipsMaps) {
      size = Math.min(size, MAPPED_BYTES);
      mapped = queue.map(buffer, flags, start, (int) size);
      address = Native.address(mapped);
    }
    // The specification says that a map gives the host pointer. A driver may still differ.
    boolean own = address == pages.address + start;
    long segment = forShim && own ? pages.segment() : 0;
    Window window = new Window(position, size, address, segment, start, own);
    position += size;
    return window;
  }

  @Override
  public void done() {
    ByteBuffer window = mapped;
    if (window != null) {
      mapped = null;
      queue.unmap(buffer, window);
      queue.finish();
    }
  }

  @Override
  public void finish() {}

  @Override
  public void close() {
    done();
  }
}
