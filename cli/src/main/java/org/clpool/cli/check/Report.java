package org.clpool.cli.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import org.clpool.cli.admin.Table;
import org.clpool.cli.check.Findings.Difference;
import org.clpool.cli.run.Figure;
import org.clpool.proto.Text;

/** The text for a bug report, on standard output. */
final class Report {
  private static final int LINES_OF_A_FAILURE = 4;
  private static final int LONGEST_LINE = 300;

  private Report() {}

  static void printHost(String version) {
    fact("Version", version);
    fact("Java", Runtime.version() + ", " + System.getProperty("java.vendor"));
    fact("System", valueIn("/etc/os-release", "PRETTY_NAME=").replace("\"", ""));
    fact("Kernel", System.getProperty("os.version") + ", " + System.getProperty("os.arch"));
    fact(
        "Processor",
        valueIn("/proc/cpuinfo", "model name\t:")
            + ", "
            + Text.count(Runtime.getRuntime().availableProcessors(), "core"));
  }

  static void printDevice(Findings findings) {
    Device device = findings.device();
    System.out.println();
    fact("Device", device.fact("name"));
    fact("Vendor", device.fact("vendor"));
    fact("Kind", device.fact("type") + ", " + Text.size(Long.parseLong(device.fact("memory"))));
    fact("Driver", device.fact("driver") + ", " + device.fact("version"));
    fact("Platform", device.fact("platform") + ", " + device.fact("platform_version"));
    System.out.println();
    printTable(findings);
    for (Difference difference : Difference.values()) {
      List<String> cases = findings.cases(difference);
      if (!cases.isEmpty()) {
        System.out.println("\n" + difference.title + ":");
        cases.forEach(name -> printFailure(name, findings));
      }
    }
  }

  private static void printTable(Findings findings) {
    List<String> headings = new ArrayList<>(List.of("ROUTE", "PASSED", "FAILED"));
    Figure.ALL.forEach(figure -> headings.add(figure.heading()));
    Table table = new Table(headings.toArray(String[]::new));
    for (Trial trial : findings.trials()) {
      long passed = trial.outcomes().keySet().stream().filter(trial::passed).count();
      List<Object> cells =
          new ArrayList<>(List.of(trial.route(), passed, trial.outcomes().size() - passed));
      Figure.ALL.forEach(figure -> cells.add(cell(figure, trial, findings.direct())));
      table.row(cells.toArray());
    }
    table.print();
  }

  /** The figure, and for the pool its ratio to the direct one. */
  private static String cell(Figure figure, Trial trial, Trial direct) {
    OptionalDouble value = measured(figure, trial);
    OptionalDouble base = measured(figure, direct);
    if (value.isEmpty()) {
      return "";
    }
    String text = figure.show(value.getAsDouble());
    return trial.equals(direct) || base.isEmpty()
        ? text
        : String.format(Locale.ROOT, "%s (%.2fx)", text, value.getAsDouble() / base.getAsDouble());
  }

  private static OptionalDouble measured(Figure figure, Trial trial) {
    String prefix = figure.key() + " ";
    return Stream.ofNullable(trial.outcomes().get(Trial.BENCHMARK))
        .flatMap(outcome -> outcome.output().stream())
        .filter(line -> line.startsWith(prefix))
        .mapToDouble(line -> Double.parseDouble(line.substring(prefix.length())))
        .findFirst();
  }

  private static void printFailure(String name, Findings findings) {
    System.out.println("  " + name);
    for (Trial trial : findings.trials()) {
      Outcome outcome = trial.outcomes().get(name);
      if (outcome != null && !outcome.ok()) {
        System.out.println("    " + trial.route() + ":");
        outcome.output().stream()
            .skip(Math.max(0, outcome.output().size() - LINES_OF_A_FAILURE))
            .forEach(line -> System.out.println("      " + Text.harmless(line, LONGEST_LINE)));
      }
    }
  }

  private static void fact(String name, String value) {
    System.out.printf(Locale.ROOT, "%-10s %s%n", name, Text.harmless(value));
  }

  private static String valueIn(String file, String prefix) {
    try {
      return Files.readAllLines(Path.of(file), ISO_8859_1).stream()
          .filter(line -> line.startsWith(prefix))
          .map(line -> line.substring(prefix.length()).strip())
          .findFirst()
          .orElse("unknown");
    } catch (IOException missing) {
      return "unknown";
    }
  }
}
