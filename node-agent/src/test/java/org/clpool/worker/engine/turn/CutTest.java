package org.clpool.worker.engine.turn;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongBinaryOperator;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Slice sizes, on made-up cards. */
class CutTest {
  private static final long MS = 1_000_000;
  private static final long SLICE = Tempo.CARD.sliceNanos();
  private static final int GROUP = 256;

  private record Launch(long groups, long fewestGroups) implements Slices {
    @Override
    public long[] localSize() {
      throw new AssertionError("nothing is handed back here");
    }

    @Override
    public long launch(NativeQueue queue, long from, long most, @Nullable NativeEvent event) {
      throw new AssertionError("the test plays the driver");
    }
  }

  private final Pace pace = new Pace();

  @Test
  void slicesShrinkBelowAWaveWhereThatShortensThem() {
    Launch launch = new Launch(1024, 1);
    run(launch, (from, size) -> size * 2 * MS);
    List<Long> slices = run(launch, (from, size) -> size * 2 * MS);
    assertThat(slices.stream().filter(nanos -> nanos > SLICE).count()).isLessThan(3);
    assertThat(slices).hasSizeLessThan(520);
  }

  @Test
  void slicesStayWholeWavesWhereSmallerOnesEndNoSooner() {
    long wave = 132 * 8;
    Launch launch = new Launch(200 * wave, 132);
    List<Long> slices = run(launch, (from, size) -> (size + wave - 1) / wave * 30 * MS);
    assertThat(slices.stream().mapToLong(Long::longValue).sum()).isLessThan(206 * 30 * MS);
  }

  @Test
  void aShortLaunchTakesFewSlices() {
    assertThat(run(new Launch(100_000, 132), (from, size) -> 20_000 + size))
        .hasSizeLessThanOrEqualTo(8);
  }

  @Test
  void quickGroupsDoNotMakeOneSliceOfTheSlowOnesAfterThem() {
    Launch launch = new Launch(80_000, 1);
    LongBinaryOperator secondHalf =
        (from, size) -> size + Math.max(0, Math.min(size, from + size - 40_000)) * 10_000;
    for (int trial = 0; trial < 3; trial++) {
      run(launch, secondHalf);
    }
    assertThat(run(launch, secondHalf)).allMatch(nanos -> nanos <= 9 * SLICE);
  }

  @Test
  void aSliceThatSeemsShortBecauseTheLastWasSeenLateMakesNoLongOne() {
    Cut cut = cut(new Launch(1 << 20, 1));
    long size = 3200;
    cut.took(size, SLICE, SLICE, false);
    cut.took(size, 2 * SLICE - 1000, SLICE, true);
    cut.took(size, 1000, SLICE, true);
    assertThat(cut.next(3 * size, SLICE)).isEqualTo(size);
  }

  @Test
  void groupsThatAllRunAtOnceAreNotCut() {
    assertThat(cut(new Launch(132 * 8, 132)).pays()).isFalse();
    assertThat(cut(new Launch(132 * 8 + 1, 132)).pays()).isTrue();
  }

  private Cut cut(Launch launch) {
    return new Cut(launch, (double) launch.groups() * GROUP, pace, Tempo.CARD, false);
  }

  /** Gives each slice's time. */
  private List<Long> run(Launch launch, LongBinaryOperator card) {
    Cut cut = cut(launch);
    List<Long> slices = new ArrayList<>();
    for (long from = 0; from < launch.groups(); ) {
      long size = cut.next(from, SLICE);
      assertThat(size).isBetween(1L, launch.groups() - from);
      long nanos = card.applyAsLong(from, size);
      cut.took(size, nanos, SLICE, false);
      slices.add(nanos);
      from += size;
    }
    cut.ended();
    return slices;
  }
}
