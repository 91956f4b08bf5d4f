package org.clpool.broker.pool;

import java.util.List;
import java.util.stream.IntStream;
import org.clpool.proto.Activities;
import org.clpool.proto.Activity;
import org.clpool.proto.ActivityStatus;
import org.clpool.proto.Rates;

/** The activity of one device, tenant or job: in all, in the last seconds, and for the chart. */
final class Meter {
  /** How many seconds {@link #rates} can tell of. */
  static final int SECONDS = 10;

  private static final int RECENT_SECONDS = 2;

  private final Series seconds = new Series(1_000, SECONDS);
  private final Series chart = new Series(History.STEP_MS, History.STEPS);
  private Activity total = Activities.NONE;
  private long activeAtMs = Long.MIN_VALUE;

  /** Counts what happened since {@code fromMs}. */
  void add(Activity activity, long fromMs, long nowMs) {
    addPast(activity);
    seconds.add(activity, fromMs, nowMs);
    chart.add(activity, fromMs, nowMs);
    activeAtMs = nowMs;
  }

  /** Counts what happened nobody knows when. */
  void addPast(Activity activity) {
    total = Activities.plus(total, activity);
  }

  boolean wasActiveSince(long sinceMs) {
    return activeAtMs >= sinceMs;
  }

  /** See {@link Series#rates}. */
  Rates rates(long nowMs, int secondsBack, int count) {
    return seconds.rates(nowMs, secondsBack, count);
  }

  ActivityStatus status(long nowMs, long swappedBytes) {
    return ActivityStatus.newBuilder()
        .setTotal(total)
        .setRecent(rates(nowMs, 0, RECENT_SECONDS))
        .setSwappedBytes(swappedBytes)
        .build();
  }

  /** Oldest first. */
  List<Rates> history(long nowMs) {
    return IntStream.range(0, History.STEPS)
        .mapToObj(step -> chart.rates(nowMs, History.STEPS - 1 - step, 1))
        .toList();
  }
}
