package org.clpool.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;

/**
 * Holds each iteration back until all client processes have reached it, so that their rates can be
 * added. It is a profiler because that is JMH's hook around every iteration.
 */
public final class StartTogether implements InternalProfiler {
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private final int clients;
  private final Path directory;
  private int iteration;

  /** JMH passes the options: the number of clients, a space, and a directory that they share. */
  public StartTogether(String options) {
    String[] words = options.split(" ", 2);
    clients = Integer.parseInt(words[0]);
    directory = Path.of(words[1]);
  }

  @Override
  public void beforeIteration(BenchmarkParams benchmark, IterationParams params) {
    try {
      Path arrivals = Files.createDirectories(directory.resolve("iteration-" + iteration++));
      Files.createTempFile(arrivals, "client", "");
      long start = System.nanoTime();
      while (count(arrivals) < clients) {
        if (System.nanoTime() - start > PATIENCE.toNanos()) {
          throw new IllegalStateException("another client has stopped");
        }
        LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  @SuppressWarnings("rawtypes") // JMH's signature.
  public Collection<? extends Result> afterIteration(
      BenchmarkParams benchmark, IterationParams params, IterationResult result) {
    return List.of();
  }

  @Override
  public String getDescription() {
    return "starts the iterations of several processes together";
  }

  private static long count(Path directory) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files.count();
    }
  }
}
