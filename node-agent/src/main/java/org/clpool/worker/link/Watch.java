package org.clpool.worker.link;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.clpool.worker.os.Native;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * The threads that wait for one connection. The kernel wakes one of them, which reads a batch,
 * frees the socket for the next, and then runs the batch itself. So a command never waits for a
 * second thread to wake, and a driver that blocks never stalls the socket.
 */
final class Watch {
  private static final int MAX_WAITING = 8;

  private final Connection connection;
  private final Inbox inbox;
  private final Consumer<Throwable> onFailure;
  private final int socket;
  private final int watch;
  private final AtomicInteger threads = new AtomicInteger();
  private final AtomicInteger waiting = new AtomicInteger();

  /** {@code onFailure} must close the socket, which ends the watch. */
  Watch(Connection connection, Inbox inbox, Consumer<Throwable> onFailure) throws IOException {
    this.connection = connection;
    this.inbox = inbox;
    this.onFailure = onFailure;
    socket = connection.socket().use();
    watch = Native.newWatch(socket);
    if (watch < 0) {
      connection.socket().leave();
      throw new IOException("cannot watch the socket: " + Native.describe(-watch));
    }
  }

  /** Adds a thread. */
  void start() {
    threads.incrementAndGet();
    waiting.incrementAndGet();
    Threads.run(this::serve);
  }

  private void serve() {
    try {
      while (takeTurn()) {
        if (waiting.getAndUpdate(count -> Math.min(count + 1, MAX_WAITING)) == MAX_WAITING) {
          return;
        }
      }
    } finally {
      if (threads.decrementAndGet() == 0) {
        Native.close(watch);
        connection.socket().leave();
      }
    }
  }

  private boolean takeTurn() {
    Native.awaitWatch(watch);
    boolean last = waiting.decrementAndGet() == 0;
    Runnable task = read();
    Native.rearm(watch, socket);
    boolean open = !connection.socket().isClosed();
    if (task != null) {
      if (last && open) {
        start();
      }
      task.run();
    }
    return open;
  }

  private @Nullable Runnable read() {
    try {
      return connection.socket().isClosed() ? null : inbox.read(connection);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      onFailure.accept(e);
      return null;
    }
  }
}
