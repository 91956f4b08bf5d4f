package org.clpool.worker.engine.turn;

/**
 * How long one kind of work, of about one size, has lately taken. The queues of a device share it
 * without a lock, since a lost update only makes an estimate older.
 */
final class Pace {
  // An estimate rises at once and sinks slowly, as arguments may make every other launch long.
  private static final double DECAY = 0.7;
  private static final int FULL_TRUST = 8;
  // A program's first launches are often trials, and say little about those that follow.
  private static final int TRIALS = 3;
  private static final long COMPILER_PATIENCE_NANOS = 1_000_000_000;

  final SliceFloor floor = new SliceFloor();

  private double nanosPerUnit;
  private double lastSample;
  private double lesserOfLastTwo;
  private int samples;
  private boolean hasAskedForSlices;
  private long patienceNanos = COMPILER_PATIENCE_NANOS;

  boolean isUnknown() {
    return samples == 0;
  }

  boolean isOnTrial() {
    return samples < TRIALS;
  }

  double nanosFor(double size) {
    return nanosPerUnit * size;
  }

  /** What it counts for against a bound on the work in flight: more, the less is known of it. */
  double costOf(double size, long boundNanos) {
    return Math.max(nanosFor(size), (double) (boundNanos >> (2 * samples)));
  }

  void took(double nanos, double size) {
    learn(Math.max(nanos, 1) / Math.max(size, 1));
  }

  /** It was among work that took this many times as long as expected. */
  void tookTimes(double ratio) {
    learn(nanosPerUnit * ratio);
  }

  boolean hasAskedForSlices() {
    return hasAskedForSlices;
  }

  /** One long run proves little, as it may have waited for a compiler or another job's kernel. */
  boolean isSurelyOver(double size, long nanos) {
    return lesserOfLastTwo * size > nanos || nanosFor(size) > COMPILER_PATIENCE_NANOS;
  }

  /** How long a launch waits for its sliced form to be compiled: no longer than it would run. */
  long patienceNanos(double size) {
    return isOnTrial() ? patienceNanos : Math.min(patienceNanos, (long) nanosFor(size));
  }

  void waitedForSlices(long nanos) {
    hasAskedForSlices = true;
    patienceNanos = Math.max(0, patienceNanos - nanos);
  }

  private void learn(double sample) {
    // The first may have included a driver's compiling.
    nanosPerUnit = samples <= 1 ? sample : Math.max(sample, DECAY * nanosPerUnit);
    lesserOfLastTwo = Math.min(lastSample, sample);
    lastSample = sample;
    samples = Math.min(samples + 1, FULL_TRUST);
  }
}
