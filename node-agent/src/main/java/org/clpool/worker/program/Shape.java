package org.clpool.worker.program;

import org.clpool.worker.ProtocolViolation;
import org.clpool.worker.codec.PlainLaunch;
import org.jspecify.annotations.Nullable;

/** A launch's sizes, with one entry per dimension. */
public final class Shape {
  final long[] global;
  final long @Nullable [] offset;
  final long @Nullable [] local;

  public Shape(PlainLaunch launch) {
    int dimensions = launch.globalSize().length;
    int offsets = launch.globalOffset().length;
    int locals = launch.localSize().length;
    ProtocolViolation.require(
        dimensions >= 1
            && dimensions <= 3
            && (offsets == 0 || offsets == dimensions)
            && (locals == 0 || locals == dimensions),
        "a launch has not one to three dimensions throughout");
    global = launch.globalSize();
    offset = offsets == 0 ? null : launch.globalOffset();
    local = locals == 0 ? null : launch.localSize();
  }

  /** The arrays have one length, from 1 to 3. */
  public Shape(long[] global, long @Nullable [] offset, long @Nullable [] local) {
    this.global = global;
    this.offset = offset;
    this.local = local;
  }
}
