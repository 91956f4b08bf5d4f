package org.clpool.worker.engine.program;

import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/** Numbers a launch's work-groups with the first dimension running fastest, and cuts out boxes. */
final class SlicedLaunch implements Slices {
  private final Slicer slicer;
  private final Call call;
  private final Kernel kernel;
  private final Kernel form;
  private final Shape shape;
  private final long[] local;
  private int enqueued;

  SlicedLaunch(Slicer slicer, Call call, Kernel kernel, Kernel form, long[] local) {
    this.slicer = slicer;
    this.call = call;
    this.kernel = kernel;
    this.form = form;
    this.local = local;
    shape = call.shape();
  }

  /** Zero if a size is out of all reason. */
  static long countGroups(long[] global, long[] local) {
    long groups = 1;
    for (int i = 0; i < global.length; i++) {
      if (global[i] <= 0 || local[i] <= 0 || global[i] > Long.MAX_VALUE / 2 / groups) {
        return 0;
      }
      groups *= Piece.groupsIn(global[i], local[i]);
    }
    return groups;
  }

  @Override
  public long groups() {
    return countGroups(shape.global, local);
  }

  @Override
  public long[] localSize() {
    return local.clone();
  }

  @Override
  public long fewestGroups() {
    return kernel.computeUnits();
  }

  @Override
  public long launch(NativeQueue queue, long from, long most, @Nullable NativeEvent event) {
    long[] first = new long[local.length];
    long[] size = new long[local.length];
    long taken = 1;
    long rest = from;
    boolean grows = true;
    for (int i = 0; i < local.length; i++) {
      long across = Piece.groupsIn(shape.global[i], local[i]);
      long start = rest % across;
      long count = grows ? Math.max(1, Math.min(most / taken, across - start)) : 1;
      first[i] = start * local[i];
      size[i] = Math.min(count * local[i], shape.global[i] - first[i]);
      grows &= count == across;
      taken *= count;
      rest /= across;
    }
    try {
      new Piece(shape, local, first, size).enqueue(queue, call, kernel, form, event);
      enqueued++;
      if (from + taken == groups()) {
        slicer.ranIn(enqueued);
      }
      return from + taken;
    } catch (ClException refused) {
      if (from > 0) {
        throw refused;
      }
      slicer.launch(call, queue, event);
      return groups();
    }
  }
}
