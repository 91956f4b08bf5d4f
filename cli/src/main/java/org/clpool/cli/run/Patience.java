package org.clpool.cli.run;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.clpool.proto.UserException;

/** What is left of CLPOOL_WAIT, which the token's file, the broker and the devices share. */
final class Patience {
  private static final long RETRY_MS = 250;

  private long leftMs;

  Patience(Duration wait) {
    leftMs = wait.toMillis();
  }

  long leftMs() {
    return leftMs;
  }

  /** Counts the time since then as waited. */
  void spend(long sinceNs) {
    leftMs = Math.max(0, leftMs - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - sinceNs));
  }

  /** Tries until it works, or throws the failure that will not pass, or the last. */
  <T> T retry(Supplier<T> attempt, Predicate<RuntimeException> mayPass) {
    while (true) {
      long startNs = System.nanoTime();
      try {
        return attempt.get();
      } catch (RuntimeException e) {
        if (leftMs == 0 || !mayPass.test(e)) {
          throw e;
        }
      }
      try {
        Thread.sleep(Math.min(RETRY_MS, leftMs));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new UserException("interrupted", e);
      }
      spend(startNs);
    }
  }
}
