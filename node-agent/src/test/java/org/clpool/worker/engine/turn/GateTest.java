package org.clpool.worker.engine.turn;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import org.clpool.proto.Turn;
import org.clpool.worker.engine.contract.Runner;
import org.junit.jupiter.api.Test;

class GateTest {
  private final Gate gate = new Gate(0, Tempo.CARD, true, request -> {});

  /** Else a program with many queues would never take turns, as its oldest is always old. */
  @Test
  void aQueueThatWasOnlyBehindAnotherLetsNoneInWithoutATurn() throws InterruptedException {
    Passage first = queue();
    gate.enter(first, false);
    gate.enter(queue(), false);
    Thread.sleep(150);
    gate.take(Turn.newBuilder().setRecall(true).build());
    long before = System.nanoTime();
    gate.leave(first, true);

    // It passes in the end, since the second queue's kernel may be waiting for it.
    assertThat(gate.enter(first, false) - before).isGreaterThanOrEqualTo(MILLISECONDS.toNanos(100));
  }

  @Test
  void aCoarseTurnIsForgottenAtARecall() {
    Passage queue = queue();
    gate.enter(queue, false);
    gate.take(Turn.newBuilder().setRecall(true).build());
    assertThat(gate.isCoarse()).isFalse();
    gate.take(Turn.newBuilder().setNanos(Long.MAX_VALUE / 2).setCoarse(true).build());
    assertThat(gate.isCoarse()).isTrue();
    assertThat(gate.staysOpen(Tempo.CARD.sliceNanos())).isTrue();
    gate.take(Turn.newBuilder().setRecall(true).build());
    assertThat(gate.isCoarse()).isFalse();
    assertThat(gate.staysOpen(0)).isFalse();
  }

  private Passage queue() {
    return new Passage(gate, 1, Slicing.AUTO, new Idle());
  }

  static final class Idle implements Runner {
    @Override
    public void defer(Runnable task) {}

    @Override
    public void deferChore(Runnable task) {}

    @Override
    public void freeSocket() {}

    @Override
    public long spinNanos() {
      return 0;
    }
  }
}
