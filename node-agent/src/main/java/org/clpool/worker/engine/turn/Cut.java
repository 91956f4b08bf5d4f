package org.clpool.worker.engine.turn;

import org.clpool.worker.driver.NativeQueue;

/** Sizes the slices of one launch, each from the time that the one before it took. */
public final class Cut {
  // What a compute unit of a card holds at once, at most.
  private static final int RESIDENT_ITEMS = 2048;
  private static final int RESIDENT_GROUPS = 32;
  // A core holds one group; a few more even out their ends.
  private static final int GROUPS_PER_CORE = 4;
  private static final int GROWTH = 4;
  private static final int FORCED_SLICES = 3;

  private final Slices slices;
  private final Pace pace;
  private final double items;
  private final long groups;
  private final long fewest;
  private final long wave;
  private final boolean forced;
  private final double expectedNanosPerGroup;
  private double nanosPerGroup;
  private long lastGroups;
  private long previousGroups;
  private long previousNanos;
  private long nanos;
  private long firstGroup;
  private long nextGroup;

  Cut(Slices slices, double items, Pace pace, Tempo tempo, boolean forced) {
    this.slices = slices;
    this.items = items;
    this.pace = pace;
    this.forced = forced;
    groups = slices.groups();
    fewest = Math.max(1, slices.fewestGroups());
    long resident = (long) Math.min(RESIDENT_GROUPS, RESIDENT_ITEMS / (items / groups));
    wave = fewest * (tempo == Tempo.PROCESSOR ? GROUPS_PER_CORE : Math.max(1, resident));
    expectedNanosPerGroup = pace.isOnTrial() ? 0 : pace.nanosFor(items) / groups;
    nanosPerGroup = expectedNanosPerGroup;
  }

  long groups() {
    return groups;
  }

  /** Where the next slice starts. */
  public long nextGroup() {
    return nextGroup;
  }

  public boolean hasEnded() {
    return nextGroup >= groups;
  }

  public long[] localSize() {
    return slices.localSize();
  }

  /** For a launch that has begun elsewhere. */
  void skipTo(long group) {
    firstGroup = group;
    nextGroup = group;
  }

  /** For the slices from the next on. */
  Flight flight(NativeQueue queue) {
    return new Flight(slices, queue, nextGroup);
  }

  /** Groups that all run at once end no sooner in slices, and may be waiting for each other. */
  boolean pays() {
    return forced || groups > wave;
  }

  /** How many groups the slice from this one on should have. */
  long next(long from, long wantedNanos) {
    long floor = pace.floor.groups(wave, fewest);
    double fitting = nanosPerGroup == 0 ? 0 : wantedNanos / nanosPerGroup;
    if (lastGroups > 0) {
      // Quick groups may be followed by slow ones.
      double usual =
          expectedNanosPerGroup == 0
              ? (double) groups / GROWTH
              : GROWTH * wantedNanos / expectedNanosPerGroup;
      fitting = Math.min(fitting, Math.min(usual, (double) GROWTH * lastGroups));
    }
    long left = groups - from;
    long size = Math.max(1, Math.round(Math.min(fitting, (double) left) / floor)) * floor;
    if (forced) {
      return Math.min(left, Math.min(size, Math.max(1, groups / FORCED_SLICES)));
    }
    return left - size < floor / 2 ? left : size;
  }

  double nanosFor(long size) {
    return nanosPerGroup * size;
  }

  /** {@code followed}: whether it was in the driver before the last one was seen to end. */
  void took(long size, long seenNanos, long wantedNanos, boolean followed) {
    nanos += seenNanos;
    nextGroup += size;
    // If that was seen late, this one seems short by as much.
    double ofBoth = (double) (previousNanos + seenNanos) / (double) (previousGroups + size);
    long sliceNanos = followed ? Math.max(seenNanos, (long) (ofBoth * size)) : seenNanos;
    previousNanos = seenNanos;
    previousGroups = size;
    pace.floor.took(size, sliceNanos, wave, fewest, wantedNanos);
    // A slice that stopped early, at the end of a row, says little of a full one.
    if (size >= lastGroups / GROWTH || sliceNanos > wantedNanos) {
      nanosPerGroup = Math.max(1.0, (double) sliceNanos / size);
      lastGroups = size;
    }
  }

  void ended() {
    pace.took((double) nanos, items * (double) (nextGroup - firstGroup) / (double) groups);
  }
}
