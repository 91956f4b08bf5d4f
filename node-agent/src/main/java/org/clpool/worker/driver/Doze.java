package org.clpool.worker.driver;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.clpool.worker.os.Spin;

/** Waits for a command without holding a core, for drivers whose own waits spin. */
final class Doze {
  private static final long POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(200);
  private static final long LONGEST_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
  // A nap is this fraction of the wait so far, which bounds what it adds to the command's time.
  private static final int NAPS_PER_WAIT = 32;

  private Doze() {}

  /** The event's queue must have been flushed. */
  static void until(NativeEvent event) {
    long start = System.nanoTime();
    if (!Spin.isCrowded(start) && Spin.until(event::hasEnded, start, POLL_NANOS)) {
      return;
    }
    while (!event.hasEnded()) {
      long waited = System.nanoTime() - start;
      LockSupport.parkNanos(Math.min(waited / NAPS_PER_WAIT, LONGEST_NAP_NANOS));
    }
  }
}
