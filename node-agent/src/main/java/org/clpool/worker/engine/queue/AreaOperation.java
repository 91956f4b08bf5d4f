package org.clpool.worker.engine.queue;

import org.clpool.proto.Data;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** An operation on an area of the queue's own device, which it keeps alive. */
abstract class AreaOperation implements Operation {
  final Area area;
  private final boolean blocks;
  private long staging;
  private long stagingBytes;

  AreaOperation(Area area, boolean blocks) {
    this.area = area;
    this.blocks = blocks;
    area.memory().retain();
  }

  /** Host memory that lasts until {@link #release}. The first call allocates it. */
  final long stage(long bytes) {
    if (staging == 0) {
      staging = ClException.allocated(Native.allocate(bytes));
      stagingBytes = bytes;
    }
    return staging;
  }

  /** Posts what lies there as the result of a read. */
  final void postStaged(Shim shim, long command) {
    Data.Builder data = Data.newBuilder().setCommand(command).setSize(stagingBytes);
    shim.post(ToShim.newBuilder().setData(data).build(), staging, (int) stagingBytes);
  }

  @Override
  public final boolean blocks() {
    return blocks;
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
