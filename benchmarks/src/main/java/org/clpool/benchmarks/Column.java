package org.clpool.benchmarks;

import java.util.Map;

/** A way to reach the driver. */
enum Column {
  DIRECT("direct", Map.of()),
  TCP("TCP", Map.of("CLPOOL_TRANSPORT", "tcp")),
  TLS("TLS", Map.of("CLPOOL_TRANSPORT", "tcp", "CLPOOL_TLS", "always")),
  SHM("shared memory", Map.of("CLPOOL_TRANSPORT", "shm"));

  final String title;

  @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
  final Map<String, String> settings;

  Column(String title, Map<String, String> settings) {
    this.title = title;
    this.settings = settings;
  }
}
