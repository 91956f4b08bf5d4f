package org.clpool.worker.transport;

import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.epoll.EpollIoHandler;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A Netty event loop with no thread of its own: it belongs to whichever thread has entered it. So a
 * thread can serve a socket and call a driver in turn, and wake no other. Netty's ManualIoEventLoop
 * would tie the socket to one thread, which a driver may keep for ever.
 */
class Loop extends SingleThreadIoEventLoop {
  private final ReentrantLock lock = new ReentrantLock();
  private volatile @Nullable Thread holder;
  private boolean polling;

  Loop() {
    super(null, (Executor) ownThread -> {}, EpollIoHandler.newFactory());
  }

  @Override
  public final boolean inEventLoop(Thread thread) {
    return thread.equals(holder);
  }

  /** Netty asks this before it sleeps. */
  @Override
  protected final boolean hasTasks() {
    return polling || super.hasTasks();
  }

  @SuppressWarnings("LockNotBeforeTry") // The caller has the try.
  final void enter() {
    lock.lock();
    holder = Thread.currentThread();
  }

  /** Enters, unless a thread is inside or waits to be. */
  final boolean tryEnter() {
    if (lock.isLocked() || lock.hasQueuedThreads() || !lock.tryLock()) {
      return false;
    }
    holder = Thread.currentThread();
    return true;
  }

  final void exit() {
    holder = null;
    lock.unlock();
  }

  /** Serves the sockets, timers and tasks that are ready. Returns whether there were any. */
  final boolean turn(boolean mayWait) {
    polling = !mayWait;
    int served = runIo();
    for (Runnable timer = pollScheduledTask(); timer != null; timer = pollScheduledTask()) {
      timer.run();
    }
    // Tasks that come meanwhile wait a turn, or a long transfer would keep all from being read.
    for (int left = pendingTasks(); left > 0; left--, served++) {
      Runnable task = pollTask();
      if (task != null) {
        task.run();
      }
    }
    return served > 0;
  }

  /** Closes its sockets and its own descriptors. Call it once, from inside. */
  final void destroy() {
    ioHandler().prepareToDestroy();
    runAllTasks();
    ioHandler().destroy();
  }
}
