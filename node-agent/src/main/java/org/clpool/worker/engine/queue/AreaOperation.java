package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** An operation on an area of the queue's own device, which it keeps alive. */
abstract class AreaOperation implements Operation {
  final Area area;
  private long staging;
  private long stagingBytes;

  AreaOperation(Area area) {
    this.area = area;
    area.memory().retain();
  }

  /** Allocates host memory that lasts until {@link #release}. Call it at most once. */
  final long stage(long bytes) {
    staging = Native.allocate(bytes);
    if (staging == 0) {
      throw new ClException(Cl.OUT_OF_HOST_MEMORY, "the node is out of memory");
    }
    stagingBytes = bytes;
    return staging;
  }

  @Override
  public @Nullable Object[] uses() {
    return blocks() ? NOTHING : new Object[] {area.memory()};
  }

  @Override
  public final long stagedBytes() {
    return stagingBytes;
  }

  @Override
  public void release() {
    if (staging != 0) {
      Native.free(staging);
    }
    area.memory().release();
  }
}
