package org.clpool.broker.pool;

import java.util.Arrays;
import org.clpool.proto.Activity;
import org.clpool.proto.Rates;

/** The activity of the latest steps of time. */
final class Series {
  /** Nodes have yet to report on this much of the past. */
  private static final long LAG_MS = Agents.HEARTBEAT_MS * 6 / 5;

  private static final int FIGURES = 3;

  private final long stepMs;
  private final int length;

  /** Busy seconds, waiting seconds and bytes swapped, for each step. Empty until there are any. */
  private float[] ring = {};

  private long newest = Long.MIN_VALUE;

  /** It can tell of {@code steps} steps. */
  Series(long stepMs, int steps) {
    this.stepMs = stepMs;
    this.length = steps + (int) (LAG_MS / stepMs) + 2;
  }

  /**
   * Spreads it evenly over the time since {@code fromMs}, or over as long as it must have taken.
   */
  void add(Activity activity, long fromMs, long nowMs) {
    long tookMs = Math.max(activity.getBusyNs(), activity.getWaitingNs()) / 1_000_000;
    long spanMs = Math.max(1, Math.max(nowMs - fromMs, tookMs));
    advance(Math.floorDiv(nowMs, stepMs));
    for (long step = newest - length + 1; step <= newest; step++) {
      long overlapMs =
          Math.min(nowMs, (step + 1) * stepMs) - Math.max(nowMs - spanMs, step * stepMs);
      double part = Math.max(0, overlapMs) / (double) spanMs;
      int at = place(step);
      ring[at] += (float) (part * activity.getBusyNs() / 1e9);
      ring[at + 1] += (float) (part * activity.getWaitingNs() / 1e9);
      ring[at + 2] +=
          (float) (part * activity.getSwappedOutBytes() + part * activity.getSwappedInBytes());
    }
  }

  /** The mean of {@code steps} steps, the last of which is {@code back} before the latest known. */
  Rates rates(long nowMs, int back, int steps) {
    double[] sums = new double[FIGURES];
    long last = Math.floorDiv(nowMs - LAG_MS, stepMs) - 1 - back;
    for (long step = last - steps + 1; step <= last; step++) {
      for (int i = 0; i < FIGURES && step <= newest && step > newest - length; i++) {
        sums[i] += ring[place(step) + i];
      }
    }
    double seconds = steps * stepMs / 1e3;
    return Rates.newBuilder()
        .setBusy(sums[0] / seconds)
        .setWaiting(sums[1] / seconds)
        .setSwappedBytes(sums[2] / seconds)
        .build();
  }

  private void advance(long step) {
    if (ring.length == 0 || step - newest >= length) {
      ring = new float[FIGURES * length];
      newest = step;
    }
    while (newest < step) {
      int at = place(++newest);
      Arrays.fill(ring, at, at + FIGURES, 0);
    }
  }

  private int place(long step) {
    return FIGURES * Math.floorMod(step, length);
  }
}
