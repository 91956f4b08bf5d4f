package org.clpool.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.util.Statistics;

/** One guest process: runs a suite under JMH on whatever platform its loader offers. */
public final class Client {
  private static final List<String> QUICK_SIZES = List.of("4096", "1048576", "16777216");

  private Client() {}

  /** Arguments: the suite's name, whether to be quick, the number of clients, their directory. */
  public static void main(String[] args) throws IOException, RunnerException {
    Suite suite = Suite.named(args[0]).orElseThrow();
    boolean quick = Boolean.parseBoolean(args[1]);
    Path directory = Path.of(args[3]);
    String device = Rig.INSTANCE.deviceName();

    TimeValue time = TimeValue.milliseconds(quick ? 100 : suite.iterationMs());
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include("\\.(" + suite.include() + ")")
            // Each column has a JVM of its own already. A fork for each size would also be a new
            // session, and measure a worker that has only just started.
            .forks(0)
            .mode(Mode.SampleTime)
            .timeUnit(TimeUnit.MICROSECONDS)
            .warmupIterations(quick ? 1 : 2)
            .warmupTime(time)
            .measurementIterations(quick ? 1 : 3)
            .measurementTime(time)
            .addProfiler(StartTogether.class, args[2] + " " + directory)
            .shouldFailOnError(true);
    List<String> sizes = quick && suite.sizes().isEmpty() ? QUICK_SIZES : suite.sizes();
    if (!sizes.isEmpty()) {
      options.param("bytes", sizes.toArray(String[]::new));
    }

    List<String> lines =
        new Runner(options.build()).run().stream().map(r -> figure(device, r).line()).toList();
    Files.write(Files.createTempFile(directory, "client", ".figures"), lines);
  }

  private static Figure figure(String device, RunResult result) {
    String bytes = result.getParams().getParam("bytes");
    Statistics times = result.getPrimaryResult().getStatistics();
    return new Figure(
        device,
        result.getPrimaryResult().getLabel(),
        bytes == null ? 0 : Long.parseLong(bytes),
        times.getMean(),
        times.getPercentile(50),
        times.getPercentile(99));
  }
}
