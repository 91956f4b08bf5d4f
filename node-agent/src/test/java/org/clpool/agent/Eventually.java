package org.clpool.agent;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for a condition in another process. The limit only ends a test that would hang. */
public final class Eventually {
  public static final Duration PATIENCE = Duration.ofMinutes(2);

  private Eventually() {}

  public static void holds(String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      if (System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new AssertionError("gave up waiting until " + what);
      }
      Thread.sleep(20);
    }
  }
}
