package org.clpool.worker.engine.program;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A source and its options, as the driver's compiler got them. */
record Unit(String source, String options) {
  /**
   * The one-step builds that may hold the kernels of a link of these: each alone, and, for those
   * that call each other, all as one text. That is left out if their macros could differ.
   */
  static List<Unit> standIns(List<Unit> linked) {
    List<Unit> builds = new ArrayList<>(linked);
    if (linked.size() > 1 && linked.stream().map(Unit::options).distinct().count() == 1) {
      String all = linked.stream().map(Unit::source).collect(Collectors.joining("\n"));
      builds.add(new Unit(all, linked.get(0).options()));
    }
    return builds;
  }
}
