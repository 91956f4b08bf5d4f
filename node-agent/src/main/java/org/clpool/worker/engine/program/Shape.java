package org.clpool.worker.engine.program;

import java.util.Arrays;
import org.clpool.proto.Launch;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.jspecify.annotations.Nullable;

/** A launch's sizes, with one entry per dimension. */
public final class Shape {
  final long[] global;
  final long @Nullable [] offset;
  final long @Nullable [] local;

  public Shape(Launch launch) {
    int dimensions = launch.getGlobalSizeCount();
    int offsets = launch.getGlobalOffsetCount();
    int locals = launch.getLocalSizeCount();
    ProtocolViolation.require(
        dimensions >= 1
            && dimensions <= 3
            && (offsets == 0 || offsets == dimensions)
            && (locals == 0 || locals == dimensions),
        "a launch has not one to three dimensions throughout");
    global = new long[dimensions];
    offset = offsets == 0 ? null : new long[dimensions];
    local = locals == 0 ? null : new long[dimensions];
    Arrays.setAll(global, launch::getGlobalSize);
    if (offset != null) {
      Arrays.setAll(offset, launch::getGlobalOffset);
    }
    if (local != null) {
      Arrays.setAll(local, launch::getLocalSize);
    }
  }

  /** The arrays have one length, from 1 to 3. */
  public Shape(long[] global, long @Nullable [] offset, long @Nullable [] local) {
    this.global = global;
    this.offset = offset;
    this.local = local;
  }

  /** About how many work-groups it has, or may have if the driver chooses their size. */
  public double mostGroups() {
    double groups = items();
    for (int i = 0; local != null && i < local.length; i++) {
      groups /= Math.max(1, local[i]);
    }
    return groups;
  }

  /** How many work-items it has. */
  public double items() {
    double items = 1;
    for (long size : global) {
      items *= size;
    }
    return items;
  }
}
