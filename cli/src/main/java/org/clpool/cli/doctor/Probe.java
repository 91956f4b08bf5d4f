package org.clpool.cli.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.sandbox.Installation;
import org.clpool.proto.UserException;

/**
 * One run of clpool-probe, which sees what any OpenCL program would.
 *
 * @param status its exit status, or {@link #HUNG}
 * @param lines its standard output and error, in the order in which they were written
 */
record Probe(int status, List<String> lines) {
  static final int HUNG = -1;

  /** How the dynamic linker ends a program whose library is missing. */
  static final int NO_LIBRARY = 127;

  private static final int PATIENCE_SECONDS = 60;

  /** A file of the installation's native directory. */
  static Path installed(String name) {
    return Installation.launcher().resolveSibling(name);
  }

  static Probe run(Map<String, String> environment, int trials) {
    try {
      Path output = Files.createTempFile("clpool-doctor", ".txt");
      try {
        ProcessBuilder builder =
            new ProcessBuilder(installed("clpool-probe").toString(), Integer.toString(trials))
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment().clear();
        builder.environment().putAll(environment);
        int status = await(builder.start());
        return new Probe(status, new String(Files.readAllBytes(output), UTF_8).lines().toList());
      } finally {
        Files.delete(output);
      }
    } catch (IOException e) {
      throw UserException.of("cannot run clpool-probe", e);
    }
  }

  private static int await(Process process) {
    try {
      return process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS) ? process.exitValue() : HUNG;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new UserException("interrupted", e);
    } finally {
      process.destroyForcibly();
    }
  }

  /** What follows the prefix, on each line that starts with it. */
  List<String> after(String prefix) {
    return lines.stream()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }

  /** How a run that did not succeed ended. */
  String ending() {
    return (status == HUNG ? "hung for " + PATIENCE_SECONDS + " s" : "ended with status " + status)
        + (lines.isEmpty() ? "" : " after \"" + lines.get(lines.size() - 1) + "\"");
  }
}
