package org.clpool.worker.engine.turn;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PaceTest {
  private static final long MS = 1_000_000;

  private final Pace pace = new Pace();

  @Test
  void itTakesTwoLongRunsInARowOrAVeryLongOneToBeSure() {
    for (double millis : new double[] {300, 2, 2, 40, 2, 40}) {
      pace.took(millis * MS, 1);
      assertThat(pace.isSurelyOver(1, 10 * MS)).isFalse();
    }
    pace.took(40 * MS, 1);
    assertThat(pace.isSurelyOver(1, 10 * MS)).isTrue();

    Pace slow = new Pace();
    slow.took(1500 * MS, 1);
    assertThat(slow.isSurelyOver(1, 10 * MS)).isTrue();
  }

  @Test
  void launchesWaitForACompilerOneSecondInAllAndAKnownOneNoLongerThanItRuns() {
    assertThat(pace.patienceNanos(1)).isEqualTo(1000 * MS);
    pace.waitedForSlices(300 * MS);
    assertThat(pace.patienceNanos(1)).isEqualTo(700 * MS);
    for (int trial = 0; trial < 3; trial++) {
      pace.took(20 * MS, 1);
    }
    assertThat(pace.patienceNanos(1)).isEqualTo(20 * MS);
    pace.waitedForSlices(800 * MS);
    assertThat(pace.patienceNanos(1)).isZero();
  }
}
