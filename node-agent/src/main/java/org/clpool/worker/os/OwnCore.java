package org.clpool.worker.os;

import org.jspecify.annotations.Nullable;

/**
 * Keeps a CPU driver's threads off the core of the thread that polls for their short commands. With
 * no core idle, the kernel wakes them where they last ran. If that is here, they and the poller
 * take turns at work that could overlap. One thread at a time calls.
 */
public final class OwnCore {
  private static final int LEAST_POLLS = 32;
  private static final int MOST_POLLS = 4096;

  private int period = LEAST_POLLS;
  private int polls;
  private @Nullable Thread poller;
  private long displaced;

  /** Call when the driver's threads have just been woken. */
  public void beforePoll() {
    if (++polls < period) {
      return;
    }
    polls = 0;
    long before = displaced;
    displaced = Native.timesDisplaced();
    if (!Thread.currentThread().equals(poller)) {
      poller = Thread.currentThread();
    } else if (displaced - before < period / 2) {
      period = LEAST_POLLS;
    } else {
      Native.clearCore();
      // The core may be shared with others, who cannot be moved.
      period = Math.min(2 * period, MOST_POLLS);
    }
  }
}
