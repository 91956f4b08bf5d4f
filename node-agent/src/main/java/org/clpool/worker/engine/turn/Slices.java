package org.clpool.worker.engine.turn;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/**
 * A launch that can run in slices of whole work-groups, which are numbered from zero. The kernel
 * sees the ids, sizes and offsets of the whole launch. Nothing here waits for a compiler.
 */
public interface Slices {
  /** How many work-groups the launch has. */
  long groups();

  /** The size of a work-group, also where the launch leaves that open. */
  long[] localSize();

  /** A slice of fewer work-groups leaves a part of the device idle, and ends no sooner. */
  long fewestGroups();

  /**
   * Enqueues one slice, as one command of the driver's, and returns where the next starts. Slices
   * must follow each other in order up to {@link #groups}, on this device or on a like one.
   *
   * <p>A slice is a box, so it has 1 to {@code most} groups. Only if the driver refuses the first
   * is the whole launch enqueued in its place.
   */
  long launch(NativeQueue queue, long from, long most, @Nullable NativeEvent event);
}
