package org.clpool.worker.engine.program;

import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.turn.Slices;
import org.jspecify.annotations.Nullable;

/** Numbers a launch's work-groups with the first dimension running fastest, and cuts out boxes. */
final class SlicedLaunch implements Slices {
  private final Call call;
  private final Kernel form;
  private final long[] local;
  private int enqueued;

  SlicedLaunch(Call call, Kernel form, long[] local) {
    this.call = call;
    this.form = form;
    this.local = local;
  }

  /** Zero if a size is out of all reason. */
  static long countGroups(long[] global, long[] local) {
    long groups = 1;
    for (int i = 0; i < global.length; i++) {
      if (global[i] <= 0 || local[i] <= 0 || global[i] > Long.MAX_VALUE / 2 / groups) {
        return 0;
      }
      groups *= Shape.groupsIn(global[i], local[i]);
    }
    return groups;
  }

  @Override
  public long groups() {
    return countGroups(call.shape.global, local);
  }

  @Override
  public long[] localSize() {
    return local.clone();
  }

  @Override
  public long fewestGroups() {
    return call.slicer.kernel.computeUnits();
  }

  @Override
  public long launch(NativeQueue queue, long from, long most, @Nullable NativeEvent event) {
    long[] first = new long[local.length];
    long[] size = new long[local.length];
    long taken = 1;
    long rest = from;
    boolean grows = true;
    for (int i = 0; i < local.length; i++) {
      long across = Shape.groupsIn(call.shape.global[i], local[i]);
      long start = rest % across;
      long count = grows ? Math.max(1, Math.min(most / taken, across - start)) : 1;
      first[i] = start * local[i];
      size[i] = Math.min(count * local[i], call.shape.global[i] - first[i]);
      grows &= count == across;
      taken *= count;
      rest /= across;
    }
    try {
      call.enqueuePiece(queue, form, local, first, size, event);
      enqueued++;
      if (from + taken == groups()) {
        call.slicer.ranIn(enqueued);
      }
      return from + taken;
    } catch (ClException refused) {
      if (from > 0) {
        throw refused;
      }
      call.launch(queue, event);
      return groups();
    }
  }
}
