package org.clpool.agent.spawn;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.clpool.agent.link.Posix;
import org.clpool.proto.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies a worker's standard error into the log, made harmless and at a bounded rate. */
final class ErrorLog {
  private static final Logger LOG = LoggerFactory.getLogger(ErrorLog.class);
  private static final int MAX_LINE_BYTES = 1000;
  private static final int LINES_PER_MINUTE = 1000;
  private static final int KEPT_LINES = 5;

  /** What libjsig says in every worker whose driver calls signal(). Nobody can act on it. */
  private static final String CHAINING_NOTICE = "signal() and sigset() for signal chaining";

  /** What Clang says after a build. The program gets the messages, or the pool provoked them. */
  private static final Pattern TALLY = Pattern.compile("\\d+ (warning|error)[\\w ]* generated\\.");

  private final long pid;
  private final Deque<String> last = new ArrayDeque<>();
  private long minuteStartNanos = System.nanoTime();
  private int linesThisMinute;

  ErrorLog(long pid) {
    this.pid = pid;
  }

  /** Reads a pipe to its end, and closes it. */
  void copy(int pipe) {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    try (InputStream in = new BufferedInputStream(Posix.stream(pipe))) {
      for (int b = in.read(); b >= 0; b = in.read()) {
        if (b == '\n') {
          log(line);
        } else if (line.size() < MAX_LINE_BYTES) {
          line.write(b);
        }
      }
    } catch (IOException e) {
      LOG.debug("cannot read the output of worker {}", pid, e);
    }
    log(line);
  }

  /** The last few lines. Any thread may call. */
  synchronized String tail() {
    return String.join("; ", last);
  }

  private void log(ByteArrayOutputStream bytes) {
    String line = Text.harmless(bytes.toString(UTF_8).strip());
    bytes.reset();
    if (line.isEmpty() || line.contains(CHAINING_NOTICE) || TALLY.matcher(line).matches()) {
      return;
    }
    remember(line);
    if (System.nanoTime() - minuteStartNanos > TimeUnit.MINUTES.toNanos(1)) {
      minuteStartNanos = System.nanoTime();
      linesThisMinute = 0;
    }
    if (linesThisMinute <= LINES_PER_MINUTE) {
      boolean isOver = ++linesThisMinute > LINES_PER_MINUTE;
      LOG.info("worker {}: {}", pid, isOver ? "(says too much; skipping up to a minute)" : line);
    }
  }

  private synchronized void remember(String line) {
    if (last.size() == KEPT_LINES) {
      last.removeFirst();
    }
    last.addLast(line);
  }
}
