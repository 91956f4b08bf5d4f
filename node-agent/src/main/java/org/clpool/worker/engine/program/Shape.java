package org.clpool.worker.engine.program;

import java.util.Arrays;
import org.clpool.proto.Launch;
import org.clpool.proto.Part;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.jspecify.annotations.Nullable;

/** A launch's sizes, with one entry per dimension. For a part of a launch, they are the part's. */
public final class Shape {
  private static final long[] ORIGIN = new long[3];

  final long[] global;
  final long @Nullable [] offset;
  final long @Nullable [] local;

  /** The global sizes that the kernel sees, and where this starts from the offset that it sees. */
  final long[] whole;

  final long[] first;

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
    whole = launch.hasPart() ? global.clone() : global;
    first = launch.hasPart() ? new long[dimensions] : ORIGIN;
    if (launch.hasPart()) {
      narrow(launch.getPart());
    }
  }

  /** The arrays have one length, from 1 to 3. */
  public Shape(long[] global, long @Nullable [] offset, long @Nullable [] local) {
    this.global = global;
    this.offset = offset;
    this.local = local;
    whole = global;
    first = ORIGIN;
  }

  private void narrow(Part part) {
    int i = part.getDimension();
    ProtocolViolation.require(
        i >= 0
            && i < global.length
            && part.getFirst() >= 0
            && part.getSize() > 0
            && part.getFirst() <= whole[i] - part.getSize()
            && (local == null || Arrays.stream(local).allMatch(size -> size > 0))
            && (local == null || part.getFirst() % local[i] == 0),
        "a part lies outside its launch, or starts within a work-group");
    first[i] = part.getFirst();
    global[i] = part.getSize();
  }

  static long groupsIn(long items, long local) {
    return (items - 1) / local + 1;
  }

  boolean isPart() {
    return !Arrays.equals(whole, global);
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
