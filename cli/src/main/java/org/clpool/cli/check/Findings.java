package org.clpool.cli.check;

import java.util.List;
import java.util.stream.Stream;

/** One device's trials, compared. */
record Findings(Device device, Trial direct, List<Trial> pooled) {
  /** The ways in which a case that failed on some route can stand. */
  enum Difference {
    WORSE("Worse through the pool"),
    UNCOMPARED("Fail through the pool, with no direct run to compare"),
    BOTH("Fail directly too"),
    DIRECT("Fail only directly");

    final String title;

    Difference(String title) {
      this.title = title;
    }
  }

  List<Trial> trials() {
    return Stream.concat(Stream.of(direct), pooled.stream()).toList();
  }

  List<String> cases(Difference difference) {
    return trials().stream()
        .flatMap(trial -> trial.outcomes().keySet().stream().filter(trial::failed))
        .distinct()
        .filter(name -> compare(name) == difference)
        .toList();
  }

  private Difference compare(String failedCase) {
    if (direct.passed(failedCase)) {
      return Difference.WORSE;
    }
    if (!direct.failed(failedCase)) {
      return Difference.UNCOMPARED;
    }
    return pooled.stream().anyMatch(trial -> trial.failed(failedCase))
        ? Difference.BOTH
        : Difference.DIRECT;
  }
}
