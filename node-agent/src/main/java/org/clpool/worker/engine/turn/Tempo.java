package org.clpool.worker.engine.turn;

import java.util.concurrent.TimeUnit;

/** How finely a contended device's time is divided. A worker and its agent go by the same. */
public enum Tempo {
  /** A card may run each kernel to its end, so a slice is what a newcomer waits for. */
  CARD(5),
  /** The host's kernel interleaves programs, and cores stand idle at the end of each slice. */
  PROCESSOR(16);

  /** What a program has in the driver while no other wants the device. It cannot be taken back. */
  public static final long COARSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final long sliceNanos;

  Tempo(long sliceMillis) {
    sliceNanos = TimeUnit.MILLISECONDS.toNanos(sliceMillis);
  }

  public static Tempo of(boolean isProcessor) {
    return isProcessor ? PROCESSOR : CARD;
  }

  /** How much work a queue has in the driver at a time. */
  public long sliceNanos() {
    return sliceNanos;
  }

  /** A launch that takes longer is sliced, if it can be. */
  public long shortNanos() {
    return 2 * sliceNanos;
  }

  /** For how long after its end a turn's last work is waited for. */
  public long graceNanos() {
    return 3 * sliceNanos;
  }

  public long turnNanos() {
    return 5 * sliceNanos;
  }
}
