package org.clpool.worker.engine.memory;

import java.util.List;
import org.clpool.proto.Region;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/** A region that has been checked to lie within its buffer or image. It holds no reference. */
public record Area(Memory memory, Box box) {
  /** Throws a protocol violation unless the region fits. */
  public static Area of(Memory memory, Region region) {
    return new Area(memory, memory.check(region));
  }

  public long bytes() {
    return box.elements() * memory.elementBytes();
  }

  public boolean isImage() {
    return memory instanceof Image;
  }

  /** Where it lies, if it is one range that the host may touch with no driver call. Else zero. */
  public long directAddress() {
    long start = memory instanceof Buffer buffer && packed().isRow() ? buffer.directAddress() : 0;
    return start == 0 ? 0 : start + box.x();
  }

  /** Writes it at no cost, if it is the whole of a buffer that is yet to be made. It may block. */
  public boolean startFrom(long host) {
    return memory instanceof Buffer buffer
        && packed().isRow()
        && bytes() == buffer.bytes()
        && buffer.startFrom(host);
  }

  /** Enqueues a copy of all of it to or from host memory. */
  public void move(NativeQueue queue, boolean write, long host, @Nullable NativeEvent event) {
    move(queue, memory.handle(), write, 0, bytes(), host, event);
  }

  /** The same for some packed bytes, all whole pixels. */
  void move(
      NativeQueue queue,
      NativeMemory handle,
      boolean write,
      long offset,
      long size,
      long host,
      @Nullable NativeEvent event) {
    int elementBytes = memory.elementBytes();
    List<Box> pieces = packed().pieces(offset / elementBytes, size / elementBytes);
    long address = host;
    for (int i = 0; i < pieces.size(); i++) {
      Box piece = pieces.get(i);
      NativeEvent last = i == pieces.size() - 1 ? event : null;
      if (isImage()) {
        queue.transferImage(write, handle, piece, address, last);
      } else {
        queue.transferBuffer(write, handle, piece, address, last);
      }
      address += piece.elements() * elementBytes;
    }
  }

  /** Copies all of it to or from host memory, if it is swapped. It may block. */
  public boolean moveIfSwapped(boolean write, long host) {
    return memory.root().moveIfSwapped(inRoot(), write, host);
  }

  /** Writes some packed bytes through an idle queue, and waits for that. It needs no hold. */
  public void writeNow(NativeQueue queue, long offset, long size, long host) {
    Memory root = memory.root();
    root.openForChunks(false);
    NativeEvent copy = root.startChunk(queue, inRoot(), true, offset, size, host);
    if (copy != null) {
      try {
        copy.await();
      } finally {
        queue.drain();
        root.endChunk(copy);
      }
    }
  }

  /**
   * Starts a bulk transfer on an idle queue. It needs no hold.
   *
   * @param forShim whether windows should lie in segments where they can
   */
  public Transfer open(NativeQueue queue, boolean write, boolean forShim) {
    Pages pages = memory instanceof Buffer buffer && packed().isRow() ? buffer.pages() : null;
    return pages != null
        ? new MappedTransfer(queue, this, pages, write, forShim)
        : new RingTransfer(queue, this, write, forShim);
  }

  /** The same bytes. An image over a buffer is a rectangle of it. */
  Area inRoot() {
    Memory root = memory.root();
    if (root.equals(memory)) {
      return this;
    }
    int pixelBytes = memory.elementBytes();
    long pitch = memory instanceof Image image ? image.rowPitch() : 0;
    long start = memory.offsetInRoot() + box.x() * pixelBytes + box.y() * pitch;
    return new Area(
        root,
        new Box(start, 0, 0, box.width() * pixelBytes, box.height(), 1, pitch, 0).collapsed());
  }

  Box packed() {
    return isImage() || box.isRow() ? box : box.collapsed();
  }
}
