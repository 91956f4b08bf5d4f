package org.clpool.cli.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.child.WorkerMain;

/**
 * Kills the process that has the driver loaded, in the middle of its work: directly the program,
 * and through the pool its worker. Every driver must bear that, so it is safe on a card.
 */
final class Fault {
  private static final String WORKING_SECONDS = "60";
  private static final int DYING_SECONDS = 60;

  /** The status with which clpool-steps reports an OpenCL error. */
  private static final int OPENCL_ERROR = 2;

  private Fault() {}

  /** Passes if a program that lost its worker got an error, and the next program works. */
  static Outcome run(Route route) {
    try (Child child = route.start("steps", List.of(WORKING_SECONDS))) {
      List<String> output = new ArrayList<>();
      for (String line = child.nextLine(); !"working".equals(line); line = child.nextLine()) {
        if (line == null) {
          return Outcome.failed(output, child.ending());
        }
        output.add(line);
      }
      if (route.pooled()) {
        System.err.println("  killing the private pool's workers on purpose");
        killWorkers();
        output.addAll(child.rest());
        if (!child.exitedWith(OPENCL_ERROR)) {
          return Outcome.failed(
              output, "the program got no error for its killed worker: " + child.ending());
        }
      }
    }
    Outcome next = route.run("steps");
    return next.ok() ? next : Outcome.failed(next.output(), "that was the program after the fault");
  }

  /** Spares go too. It waits for their launchers, or the next program might get a dying spare. */
  private static void killWorkers() {
    List<CompletableFuture<ProcessHandle>> ends = new ArrayList<>();
    for (ProcessHandle launcher : ProcessHandle.current().children().toList()) {
      for (ProcessHandle worker : launcher.descendants().filter(Fault::isWorker).toList()) {
        worker.destroyForcibly();
        ends.add(launcher.onExit().completeOnTimeout(launcher, DYING_SECONDS, TimeUnit.SECONDS));
      }
    }
    ends.forEach(CompletableFuture::join);
  }

  /** The JVM, not the launcher that watches it. ProcessHandle cuts so long a command line short. */
  private static boolean isWorker(ProcessHandle process) {
    try {
      Path file = Path.of("/proc", Long.toString(process.pid()), "cmdline");
      List<String> words = List.of(Files.readString(file, ISO_8859_1).split("\0", -1));
      return words.get(0).endsWith("/java") && words.contains(WorkerMain.class.getName());
    } catch (IOException gone) {
      return false;
    }
  }
}
