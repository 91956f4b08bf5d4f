package org.clpool.worker.engine.turn;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.clpool.proto.Turn;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.memory.Hold;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The slices are markers, of a launch that is expected to take a microsecond for each group. */
@Timeout(60)
class PassageTest {
  private static final long GROUPS = 1_000_000;
  private static final long NANOS_PER_GROUP = 1000;
  private static final Device DEVICE = Device.all(PayloadPath.AUTO).get(0);
  private static final Turn.Builder ENDLESS = Turn.newBuilder().setNanos(Long.MAX_VALUE / 2);

  private final CountDownLatch asked = new CountDownLatch(1);
  private final Gate gate = new Gate(0, Tempo.CARD, false, request -> asked.countDown());
  private final List<Long> sizes = new ArrayList<>();
  private final Cut cut = cut();
  private int followers;
  private int refused = -1;

  @Test
  void aStopWaitsForBothSlicesInTheDriver() {
    gate.take(ENDLESS.build());
    DEVICE.perform(queue -> passage().run(cut, queue, Hold.NONE, () -> followers > 0));
    assertThat(sizes).hasSize(2);
    assertThat(cut.nextGroup()).isEqualTo(sizes.get(0) + sizes.get(1));
  }

  @Test
  void aRefusedSliceFailsTheLaunchAndLeavesTheGate() {
    refused = 1;
    gate.take(ENDLESS.build());
    assertThatThrownBy(this::run).isInstanceOf(ClException.class);
    // The gate counts time only while a queue is inside.
    assertThat(gate.work()).isEqualTo(gate.work());
  }

  /** Else each queue would put two slices before a newcomer. */
  @Test
  void noSliceFollowsWhileAnotherQueueFeedsTheDevice() {
    gate.take(ENDLESS.build());
    Passage other = passage();
    other.inFlightNanos = (double) Tempo.CARD.sliceNanos();
    gate.enter(other, false);
    run();
    assertThat(followers).isZero();
  }

  @Test
  void aSliceThatWaitedOutACoarseTurnFitsTheTurnThatItGets() throws InterruptedException {
    gate.take(ENDLESS.clone().setCoarse(true).build());
    Passage other = passage();
    other.inFlightNanos = (double) Tempo.COARSE_NANOS;
    gate.enter(other, true);
    CompletableFuture<Void> running = CompletableFuture.runAsync(this::run);
    // Until the launch stands in line.
    while (gate.staysOpen(0)) {
      Thread.sleep(1);
    }
    gate.take(Turn.newBuilder().setRecall(true).build());
    gate.leave(other, false);
    asked.await();
    gate.take(ENDLESS.build());
    running.join();
    assertThat(sizes.get(0) * NANOS_PER_GROUP).isLessThan(Tempo.CARD.shortNanos());
  }

  private void run() {
    DEVICE.perform(queue -> passage().run(cut, queue, Hold.NONE, () -> false));
  }

  private Passage passage() {
    return new Passage(gate, 1, Slicing.AUTO, new GateTest.Idle());
  }

  private Cut cut() {
    Pace pace = new Pace();
    while (pace.isOnTrial()) {
      pace.took((double) NANOS_PER_GROUP, 1);
    }
    return new Cut(new Markers(), (double) GROUPS, pace, Tempo.CARD, false);
  }

  private final class Markers implements Slices {
    @Override
    public long groups() {
      return GROUPS;
    }

    @Override
    public long[] localSize() {
      return new long[] {1};
    }

    @Override
    public long fewestGroups() {
      return 1;
    }

    @Override
    public long launch(NativeQueue queue, long from, long most, @Nullable NativeEvent event) {
      if (sizes.size() == refused) {
        throw new ClException(Cl.OUT_OF_RESOURCES, "the test refuses it");
      }
      followers += from > cut.nextGroup() ? 1 : 0;
      sizes.add(most);
      queue.mark(event);
      return Math.min(GROUPS, from + most);
    }
  }
}
