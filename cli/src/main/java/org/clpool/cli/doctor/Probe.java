package org.clpool.cli.doctor;

import java.util.List;
import java.util.Map;
import org.clpool.cli.check.Child;

/**
 * One run of clpool-probe, which sees what any OpenCL program would.
 *
 * @param lines its standard output and error, in the order in which they were written
 * @param ending how it ended, and after which line
 */
record Probe(boolean succeeded, boolean hasLoader, List<String> lines, String ending) {
  /** How the dynamic linker ends a program whose library is missing. */
  private static final int NO_LIBRARY = 127;

  private static final int PATIENCE_SECONDS = 60;

  static Probe run(Map<String, String> environment, int trials) {
    try (Child child = new Child("probe", List.of("" + trials), environment, PATIENCE_SECONDS)) {
      List<String> lines = child.rest();
      String last = lines.isEmpty() ? "" : " after \"" + lines.get(lines.size() - 1) + "\"";
      return new Probe(
          child.exitedWith(0), !child.exitedWith(NO_LIBRARY), lines, child.ending() + last);
    }
  }

  /** What follows the prefix, on each line that starts with it. */
  List<String> after(String prefix) {
    return lines.stream()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }
}
