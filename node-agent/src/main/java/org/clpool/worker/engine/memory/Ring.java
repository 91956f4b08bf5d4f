package org.clpool.worker.engine.memory;

import java.nio.ByteBuffer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** Chunks of host memory through which one transfer at a time reaches a device. */
final class Ring {
  static final int CHUNKS = 8;
  static final int CHUNK_BYTES = Limits.PAYLOAD_BYTES;
  static final int BYTES = CHUNKS * CHUNK_BYTES;

  private final Device device;
  private final NativeMemory buffer;
  private final ByteBuffer mapped;
  private final long address;
  private final @Nullable Pages pages;

  // Drivers pin the host memory of a mapped buffer, and copy to and from it by DMA.
  private Ring(Device device, long flags, @Nullable Pages pages) {
    this.device = device;
    this.pages = pages;
    buffer = device.context().createBuffer(flags, BYTES, pages == null ? 0 : pages.address);
    NativeQueue queue = device.borrowQueue();
    try {
      mapped = queue.map(buffer, Cl.MAP_READ | Cl.MAP_WRITE, 0, BYTES);
    } catch (RuntimeException e) {
      buffer.release();
      throw e;
    } finally {
      device.giveBack(queue);
    }
    address = pages == null ? Native.address(mapped) : pages.address;
  }

  static Ring pinned(Device device) {
    return new Ring(device, Cl.MEM_ALLOC_HOST_PTR, null);
  }

  /** Takes over the pages. */
  static Ring shared(Device device, Pages pages) {
    try {
      return new Ring(device, Cl.MEM_USE_HOST_PTR, pages);
    } catch (RuntimeException e) {
      pages.free();
      throw e;
    }
  }

  Device device() {
    return device;
  }

  boolean isShared() {
    return pages != null;
  }

  long address(int chunk) {
    return address + (long) chunk * CHUNK_BYTES;
  }

  Window window(int chunk, long offset, long size) {
    long segment = pages == null ? 0 : pages.segment();
    return new Window(offset, size, address(chunk), segment, (long) chunk * CHUNK_BYTES, false);
  }

  void free() {
    NativeQueue queue = device.borrowQueue();
    try {
      queue.unmap(buffer, mapped);
    } finally {
      queue.drain();
      device.giveBack(queue);
      buffer.release();
      if (pages != null) {
        pages.free();
      }
    }
  }
}
