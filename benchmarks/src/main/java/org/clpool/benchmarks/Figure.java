package org.clpool.benchmarks;

/**
 * One result of one client, as it passes from {@link Client} to {@link Main} in a line of a file.
 *
 * @param bytes what one operation moves, or zero
 */
record Figure(
    String device, String benchmark, long bytes, double meanUs, double medianUs, double p99Us) {
  static Figure parse(String line) {
    String[] fields = line.split("\t", -1);
    return new Figure(
        fields[0],
        fields[1],
        Long.parseLong(fields[2]),
        Double.parseDouble(fields[3]),
        Double.parseDouble(fields[4]),
        Double.parseDouble(fields[5]));
  }

  String line() {
    return String.join("\t", device, benchmark, "" + bytes, "" + meanUs, "" + medianUs, "" + p99Us);
  }

  double gigabytesPerSecond() {
    return bytes / meanUs / 1e3;
  }

  double thousandsPerSecond() {
    return 1e3 / meanUs;
  }
}
