package org.clpool.worker.os;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The worker's threads. Any of them may read a socket, run a queue or build a program, so the
 * limits on queues, requests and links bound their number.
 */
public final class Threads {
  // Compilers recurse deeply, and expect at least the stack of a C program's main thread.
  private static final long STACK_BYTES = 16L << 20;

  private static final AtomicInteger COUNT = new AtomicInteger();
  private static final ExecutorService POOL = Executors.newCachedThreadPool(Threads::newThread);
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Threads::newThread);

  static {
    TIMER.setRemoveOnCancelPolicy(true);
  }

  private Threads() {}

  /** Runs a task at once on another thread. It may block. */
  public static void run(Runnable task) {
    POOL.execute(
        () -> {
          // It must not wait for a time slice behind a CPU device's kernels.
          Native.leaveBatch();
          task.run();
        });
  }

  /** Runs a task, which must not block, after a delay. */
  public static void after(long millis, Runnable task) {
    TIMER.schedule(task, millis, TimeUnit.MILLISECONDS);
  }

  /** Runs a task, which must not block, again and again until cancelled. */
  public static Future<?> every(long millis, Runnable task) {
    return TIMER.scheduleWithFixedDelay(task, millis, millis, TimeUnit.MILLISECONDS);
  }

  /** Waits on a monitor that the caller holds. Nothing interrupts a worker's threads. */
  public static void await(Object monitor) {
    await(monitor, 0);
  }

  /** The same for at most this long, unless that is zero. */
  @SuppressWarnings("WaitNotInLoop")
  public static void await(Object monitor, long millis) {
    try {
      monitor.wait(millis);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("a worker's thread was interrupted", e);
    }
  }

  private static Thread newThread(Runnable task) {
    Thread thread = new Thread(null, task, "worker-" + COUNT.incrementAndGet(), STACK_BYTES);
    thread.setDaemon(true);
    return thread;
  }
}
