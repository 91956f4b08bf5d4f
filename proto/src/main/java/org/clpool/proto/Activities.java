package org.clpool.proto;

import java.util.HashMap;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/** Arithmetic on {@link Activity}. No figure is ever negative, whatever a worker has told. */
public final class Activities {
  public static final Activity NONE = Activity.getDefaultInstance();

  private Activities() {}

  public static Activity plus(Activity a, Activity b) {
    return combine(a, b, (x, y) -> x + y < 0 ? Long.MAX_VALUE : x + y);
  }

  /** What each figure has grown by. */
  public static Activity since(Activity earlier, Activity now) {
    return combine(earlier, now, (x, y) -> Math.max(0, y - x));
  }

  /** A session's, since it began, by ProbedDevice.index. */
  public static Map<Integer, Activity> byDevice(SessionReport session) {
    Map<Integer, Activity> all = new HashMap<>();
    for (DeviceTime time : session.getTimeList()) {
      Activity.Builder told =
          Activity.newBuilder().setBusyNs(time.getBusyNs()).setWaitingNs(time.getWaitingNs());
      all.merge(time.getDevice(), plus(NONE, told.build()), Activities::plus);
    }
    for (DeviceSwap swap : session.getSwapList()) {
      Activity.Builder told =
          Activity.newBuilder()
              .setSwappedOutBytes(swap.getOutBytes())
              .setSwappedInBytes(swap.getInBytes());
      all.merge(swap.getDevice(), plus(NONE, told.build()), Activities::plus);
    }
    return all;
  }

  private static Activity combine(Activity a, Activity b, LongBinaryOperator operator) {
    LongBinaryOperator safe = (x, y) -> operator.applyAsLong(Math.max(0, x), Math.max(0, y));
    return Activity.newBuilder()
        .setBusyNs(safe.applyAsLong(a.getBusyNs(), b.getBusyNs()))
        .setWaitingNs(safe.applyAsLong(a.getWaitingNs(), b.getWaitingNs()))
        .setSwappedOutBytes(safe.applyAsLong(a.getSwappedOutBytes(), b.getSwappedOutBytes()))
        .setSwappedInBytes(safe.applyAsLong(a.getSwappedInBytes(), b.getSwappedInBytes()))
        .build();
  }
}
