package org.clpool.cli.check;

import java.util.List;
import java.util.stream.Stream;

/** How one case went on one route, with what it printed. */
record Outcome(boolean ok, List<String> output) {
  static Outcome passed(List<String> output) {
    return new Outcome(true, output);
  }

  static Outcome failed(List<String> output, String... reasons) {
    return new Outcome(false, Stream.concat(output.stream(), Stream.of(reasons)).toList());
  }
}
