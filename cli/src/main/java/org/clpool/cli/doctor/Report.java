package org.clpool.cli.doctor;

import org.clpool.proto.Text;

/** Prints findings as they are made, one a line, and counts the failures. */
final class Report {
  private int failures;

  void ok(String topic, String finding) {
    print("ok", topic, finding);
  }

  /** Something that matters only to some uses of this machine. The finding names its mend. */
  void warn(String topic, String finding) {
    print("warn", topic, finding);
  }

  /** The finding names its mend. */
  void fail(String topic, String finding) {
    failures++;
    print("FAIL", topic, finding);
  }

  void skip(String topic, String reason) {
    print("skip", topic, reason);
  }

  /** Prints the last line, and gives the exit status. */
  int conclude() {
    System.out.println(
        failures == 0 ? "No check failed." : Text.count(failures, "check") + " failed.");
    System.out.flush();
    return failures == 0 ? 0 : 1;
  }

  private void print(String verdict, String topic, String text) {
    System.out.printf("%-4s  %-9s  %s%n", verdict, topic, Text.harmless(text, 1000));
    System.out.flush();
  }
}
