package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.os.Spin;

/**
 * Polls for the end of a queue's last command while its commands are short. Only on the host's own
 * cores, whose drivers put a waiting thread to sleep at once; other drivers choose for themselves.
 */
final class DeviceWait {
  private static final int MAX_MISSES = 2;
  private static final long SHORT_NANOS = 200_000;

  private final boolean processor;

  private int misses;

  DeviceWait(Device device) {
    processor = device.isCpu();
  }

  boolean polls(long spinNanos) {
    return processor && spinNanos > 0 && misses < MAX_MISSES && !Spin.isCrowded(System.nanoTime());
  }

  /** Returns whether the command has ended. The queue must have been flushed. */
  boolean poll(NativeEvent event, long spinNanos) {
    return Spin.until(event::hasEnded, System.nanoTime(), Math.min(spinNanos, SHORT_NANOS));
  }

  boolean wasShort() {
    return misses == 0;
  }

  /** Tells of the end of a wait, polled or not. */
  void ended(long start) {
    misses = System.nanoTime() - start < SHORT_NANOS ? 0 : Math.min(misses + 1, MAX_MISSES);
  }
}
