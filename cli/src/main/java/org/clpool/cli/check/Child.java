package org.clpool.cli.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.sandbox.Installation;
import org.clpool.proto.Daemon;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** A running program whose driver may crash or hang. Closing kills it, with all that it started. */
public final class Child implements AutoCloseable {

  private static final int KILLED_BY_SIGNAL = 128;

  private final Process process;
  private final int patienceSeconds;

  /** Its standard output and error. Empty marks their end. */
  private final BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();

  private long deadlineNanos;
  private boolean ended;
  private boolean hung;

  /** Starts the installation's program clpool-NAME with just this environment. */
  public Child(
      String name, List<String> arguments, Map<String, String> environment, int patienceSeconds) {
    this.patienceSeconds = patienceSeconds;
    ProcessBuilder builder =
        new ProcessBuilder(Installation.nativeFile("clpool-" + name).toString());
    builder.command().addAll(arguments);
    builder.environment().clear();
    builder.environment().putAll(environment);
    try {
      process = builder.redirectErrorStream(true).start();
      process.getOutputStream().close();
    } catch (IOException e) {
      throw UserException.of("cannot run " + builder.command().get(0), e);
    }
    renewPatience();
    Daemon.start(this::read, "check-output");
  }

  /** Starts the time limit anew, as the program has made progress. */
  void renewPatience() {
    deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(patienceSeconds);
  }

  /** Null once the program has ended or run out of time. */
  @Nullable String nextLine() {
    try {
      if (!ended) {
        long left = deadlineNanos - System.nanoTime();
        Optional<String> line = left > 0 ? lines.poll(left, TimeUnit.NANOSECONDS) : null;
        if (line != null && line.isPresent()) {
          return line.get();
        }
        ended = true;
        hung = !process.waitFor(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
      }
      return null;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new UserException("interrupted", e);
    }
  }

  /** Waits for the end, and gives the lines that were not yet taken. */
  public List<String> rest() {
    List<String> rest = new ArrayList<>();
    for (String line = nextLine(); line != null; line = nextLine()) {
      rest.add(line);
    }
    return rest;
  }

  /** Only after the last line. */
  public boolean exitedWith(int status) {
    return !hung && process.exitValue() == status;
  }

  /** Only after the last line. */
  public String ending() {
    if (hung) {
      return "it hung for " + patienceSeconds + " s";
    }
    int status = process.exitValue();
    return status > KILLED_BY_SIGNAL
        ? "it died of signal " + (status - KILLED_BY_SIGNAL)
        : "it ended with status " + status;
  }

  /** Waits for the end, which is a pass if the status is 0. */
  Outcome outcome() {
    List<String> output = rest();
    return exitedWith(0) ? Outcome.passed(output) : Outcome.failed(output, ending());
  }

  @Override
  public void close() {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.toHandle().destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
    try {
      // The next program needs the device. A process that is stuck in its driver may never end.
      process.waitFor(patienceSeconds, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void read() {
    try (BufferedReader reader = process.inputReader(UTF_8)) {
      for (String line = reader.readLine(); line != null; line = reader.readLine()) {
        lines.add(Optional.of(line));
      }
    } catch (IOException e) {
      lines.add(Optional.of("cannot read its output: " + UserException.describe(e)));
    }
    lines.add(Optional.empty());
  }
}
