package org.clpool.worker.engine.turn;

/**
 * The fewest work-groups that a slice of one kernel has. A card runs many groups at once, so a
 * slice of fewer may take just as long. The floor starts at all that the device may hold at once,
 * and is halved only while that shortens the slices too.
 */
final class SliceFloor {
  private static final double TOLERATED_LOSS = 1.3;
  private static final double TOO_LONG = 1.25;
  private static final int SLICES_AFTER_FAILURE = 32;
  // Groups differ, so a halving may have seemed good by chance.
  private static final int SLICES_UNTIL_REVIEW = 512;

  private int halvings;
  private int slicesSinceChange;
  private boolean lastTrialFailed;

  /** During a trial of the latest halving, what a group took before it. Else zero. */
  private double nanosPerGroupBefore;

  long groups(long wave, long fewest) {
    return Math.max(fewest, wave >> halvings);
  }

  /** Learns from a slice of any size. */
  void took(long groups, long nanos, long wave, long fewest, long wantedNanos) {
    long floor = groups(wave, fewest);
    double nanosPerGroup = (double) nanos / groups;
    slicesSinceChange++;
    if (groups != floor) {
      return;
    }
    if (nanosPerGroupBefore != 0) {
      lastTrialFailed = nanosPerGroup > TOLERATED_LOSS * nanosPerGroupBefore;
      change(lastTrialFailed ? -1 : 0, 0);
    } else if (nanos > TOO_LONG * wantedNanos
        && floor > fewest
        && (!lastTrialFailed || slicesSinceChange > SLICES_AFTER_FAILURE)) {
      change(1, nanosPerGroup);
    } else if (halvings > 0 && slicesSinceChange > SLICES_UNTIL_REVIEW) {
      change(-1, 0);
    }
  }

  private void change(int by, double nanosPerGroup) {
    halvings = Math.max(0, halvings + by);
    nanosPerGroupBefore = nanosPerGroup;
    slicesSinceChange = 0;
  }
}
