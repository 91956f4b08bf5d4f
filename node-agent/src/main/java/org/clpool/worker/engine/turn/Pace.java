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
  private int samples;
  private boolean hasAskedForSlices;
  private long askedNanos;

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

  /** How much longer its launches wait for their sliced form to be compiled. */
  long patienceNanos(long now) {
    if (!hasAskedForSlices) {
      askedNanos = now;
      hasAskedForSlices = true;
    }
    return Math.max(0, COMPILER_PATIENCE_NANOS - (now - askedNanos));
  }

  private void learn(double sample) {
    // The first may have included a driver's compiling.
    nanosPerUnit = samples <= 1 ? sample : Math.max(sample, DECAY * nanosPerUnit);
    samples = Math.min(samples + 1, FULL_TRUST);
  }
}
