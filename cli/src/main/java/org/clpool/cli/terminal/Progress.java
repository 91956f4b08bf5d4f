package org.clpool.cli.terminal;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.clpool.proto.Daemon;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/**
 * One line on standard error that says what a command waits for, and for how long it has. It shows
 * only on a terminal and after a second, and is gone when the work ends.
 */
public final class Progress {
  private static final long TICK_MS = 1000;

  private static final String ERASE = "\r\033[K";

  private final CountDownLatch closed = new CountDownLatch(1);
  private final long startNs = System.nanoTime();
  private boolean isDrawn;

  private Progress() {}

  /** The text is asked for each second, on another thread, and may take its time. */
  public static <T> T during(Supplier<String> text, Supplier<T> work) {
    Progress progress = new Progress();
    if (Terminal.showsErrors() && !"dumb".equals(System.getenv("TERM"))) {
      Daemon.start(() -> progress.keepDrawing(text), "progress");
    }
    try {
      return work.get();
    } finally {
      progress.close();
    }
  }

  private synchronized void close() {
    closed.countDown();
    if (isDrawn) {
      System.err.print(ERASE);
      System.err.flush();
    }
  }

  private void keepDrawing(Supplier<String> text) {
    while (Daemon.pause(closed, TICK_MS)) {
      try {
        draw(text.get());
      } catch (UserException e) {
        draw(UserException.describe(e));
      }
    }
  }

  private synchronized void draw(String text) {
    if (closed.getCount() > 0) {
      long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - startNs);
      // A line that wrapped could not be erased, so the terminal is told to cut it.
      System.err.printf(
          "%s\033[?7l[%s] %s\033[?7h", ERASE, Text.duration(seconds * 1000), Text.harmless(text));
      System.err.flush();
      isDrawn = true;
    }
  }
}
