package org.clpool.benchmarks;

import java.util.List;
import java.util.Optional;

/**
 * What one name of scripts/bench runs.
 *
 * @param include a JMH pattern for its benchmark methods
 * @param sizes replaces the default values of the parameter "bytes", unless empty
 * @param clients the numbers of processes that run it at once
 */
record Suite(
    String name,
    String about,
    String include,
    int nodes,
    int iterationMs,
    List<String> sizes,
    List<Integer> clients) {
  static final List<Suite> ALL =
      List.of(
          new Suite("bandwidth", "reads and writes; draws the chart", "Bandwidth\\.", 1, 400),
          new Suite("map", "mapped reads and writes", "Mapping\\.", 1, 400),
          new Suite("rectangle", "rectangular reads and writes", "Rectangle\\.", 1, 400),
          new Suite("handover", "a buffer moves from node to node", "Handover\\.", 2, 400),
          new Suite("launch", "launch latency and rate", "Launch\\.", 1, 1500),
          new Suite(
              "clients",
              "the total rate of 1 to 8 programs on one device",
              "Launch\\.launchAndWait|Bandwidth\\.read",
              1,
              800,
              List.of("4194304"),
              List.of(1, 2, 4, 8)));

  private Suite(String name, String about, String include, int nodes, int iterationMs) {
    this(name, about, include, nodes, iterationMs, List.of(), List.of(1));
  }

  static Optional<Suite> named(String name) {
    return ALL.stream().filter(suite -> suite.name.equals(name)).findFirst();
  }

  boolean variesClients() {
    return clients.size() > 1;
  }
}
