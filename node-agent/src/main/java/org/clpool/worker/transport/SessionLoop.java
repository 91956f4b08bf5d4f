package org.clpool.worker.transport;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Spin;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * The loop of a session's connections. One thread at a time attends it. When that has read work, it
 * leaves the loop and runs the work itself, so a short command changes threads not once. Another
 * thread takes its place if the work says that it will wait, or turns out to.
 */
final class SessionLoop extends Loop implements Runner {
  private static final long MAX_SPIN_NANOS = 1_000_000;
  private static final long MAX_ABSENCE_NANOS = 1_000_000;
  private static final long CHECK_MILLIS = 4;
  private static final int MAX_MISSES = 4;

  private final AtomicBoolean attended = new AtomicBoolean();
  private final AtomicBoolean checking = new AtomicBoolean();
  private final AtomicInteger running = new AtomicInteger();
  private volatile long leftNanos;
  private volatile long spinNanos;

  // Used inside the loop.
  private final List<Runnable> deferred = new ArrayList<>();
  private @Nullable Runnable chore;
  private @Nullable Mailbox mailbox;
  private int misses;
  private boolean stopped;

  @Override
  public void defer(Runnable task) {
    if (!deferred.contains(task)) {
      deferred.add(task);
    }
  }

  @Override
  public void deferChore(Runnable task) {
    chore = task;
  }

  @Override
  public void freeSocket() {
    if (attended.compareAndSet(false, true)) {
      Threads.run(this::attend);
    }
  }

  @Override
  public long spinNanos() {
    return spinNanos;
  }

  @Override
  public void execute(Runnable task) {
    super.execute(task);
    freeSocket();
  }

  /** Runs a task inside the loop: at once on this thread if the loop is free, and else soon. */
  void runInside(Runnable task) {
    if (!tryEnter()) {
      execute(task);
      return;
    }
    try {
      task.run();
    } finally {
      exit();
    }
  }

  /**
   * For a task that waits for the shim: attends the loop meanwhile, unless another thread does, so
   * that none need be woken. It may return early, and another thread attends then.
   */
  void attendUntil(BooleanSupplier condition) {
    if (!attended.compareAndSet(false, true)) {
      return;
    }
    boolean isNeeded;
    enter();
    try {
      while (!hasWork() && !condition.getAsBoolean()) {
        awaitAnything();
      }
      isNeeded = hasWork();
    } finally {
      exit();
    }
    leave();
    if (isNeeded) {
      freeSocket();
    }
  }

  /** Says for how long, as an unsigned number, and where else to poll. Call it from inside. */
  void pollFor(long nanos, @Nullable Mailbox beside) {
    spinNanos = nanos < 0 ? MAX_SPIN_NANOS : Math.min(nanos, MAX_SPIN_NANOS);
    mailbox = beside;
  }

  void stop() {
    execute(() -> stopped = true);
  }

  private void attend() {
    do {
      Runnable first;
      Runnable last;
      enter();
      try {
        while (deferred.isEmpty() && chore == null) {
          if (stopped) {
            destroy();
            return;
          }
          awaitAnything();
        }
        first = deferred.isEmpty() ? null : deferred.remove(0);
        last = chore;
        chore = null;
        deferred.forEach(other -> Threads.run(() -> runAside(other)));
        deferred.clear();
        if (mailbox != null && spinNanos > 0) {
          // The program may answer the work's end before this thread is back.
          mailbox.open();
        }
      } finally {
        exit();
      }
      leave();
      runCounted(first);
      runCounted(last);
    } while (attended.compareAndSet(false, true));
  }

  private boolean hasWork() {
    return stopped || chore != null || !deferred.isEmpty();
  }

  private void runAside(Runnable task) {
    runCounted(task);
    // The task may have been the last to attend.
    if (attended.compareAndSet(false, true)) {
      attend();
    }
  }

  private void runCounted(@Nullable Runnable task) {
    if (task != null) {
      running.incrementAndGet();
      task.run();
      running.decrementAndGet();
    }
  }

  private void leave() {
    leftNanos = System.nanoTime();
    attended.set(false);
    if (pendingTasks() > 0) {
      freeSocket();
    }
    checkLater();
  }

  private void checkLater() {
    if (checking.compareAndSet(false, true)) {
      Threads.after(CHECK_MILLIS, this::check);
    }
  }

  private void check() {
    checking.set(false);
    if (System.nanoTime() - leftNanos > MAX_ABSENCE_NANOS) {
      freeSocket();
    } else if (!attended.get()) {
      checkLater();
    }
  }

  /** Polls first, where that has lately paid, and no other task's device may need the core. */
  private void awaitAnything() {
    long start = System.nanoTime();
    if (spinNanos > 0 && misses < MAX_MISSES && running.get() == 0 && !Spin.isCrowded(start)) {
      if (Spin.until(this::poll, start, spinNanos)) {
        misses = 0;
        return;
      }
      misses++;
    }
    if (mailbox == null || !mailbox.close()) {
      Native.leaveBatch();
      turn(true);
      if (System.nanoTime() - start < spinNanos) {
        misses = 0;
      }
    }
  }

  private boolean poll() {
    // A program that always answers through the mailbox must not keep other threads' replies back.
    boolean found = mailbox != null && mailbox.poll();
    return (found && pendingTasks() == 0) || turn(false) || found;
  }
}
