package org.clpool.system.node;

import java.util.regex.Pattern;
import org.clpool.system.fixture.Child;

/** A running probes/sharer.c. */
final class Sharer {
  final Child child;
  private int tallies;

  Sharer(Child child) {
    this.child = child.awaitOutput("ready");
  }

  /** How many kernels have ended since the last call. It waits for one more. */
  long tally() {
    ask();
    return answer();
  }

  /** The halves of {@link #tally}, so that several programs can be counted at one moment. */
  void ask() {
    child.send("\n");
  }

  long answer() {
    Pattern answer = Pattern.compile("tally " + ++tallies + " (\\d+) ");
    child.awaitThat("a tally", () -> answer.matcher(child.out()).find());
    return answer.matcher(child.out()).results().mapToLong(m -> Long.parseLong(m.group(1))).sum();
  }

  /** Waits until at least this many have ended since the last tally, and says how many. */
  long awaitKernels(long count) {
    long ended = 0;
    while (ended < count) {
      ended += tally();
    }
    return ended;
  }

  void finish() {
    child.closeInput().await().succeeded();
  }
}
