package org.clpool.proto;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Threads that do not keep the process alive. */
public final class Daemon {
  private Daemon() {}

  public static Thread start(Runnable task, String name) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  /** Waits between two rounds of such a thread's work. False when it is time to stop. */
  public static boolean pause(CountDownLatch stop, long millis) {
    try {
      return !stop.await(millis, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
