package org.clpool.broker.pool;

/** Time, which tests set by hand. */
public interface Clock {
  Clock SYSTEM =
      new Clock() {
        @Override
        public long nowMs() {
          return System.nanoTime() / 1_000_000;
        }

        @Override
        public long wallMs() {
          return System.currentTimeMillis();
        }
      };

  /** Never jumps. For deadlines. */
  long nowMs();

  /** Since 1970. For what is stored or shown. */
  long wallMs();
}
