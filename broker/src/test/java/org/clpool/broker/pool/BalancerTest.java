package org.clpool.broker.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.clpool.broker.Samples.shared;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.Priority;
import org.clpool.proto.Tenant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BalancerTest {
  private static final long MINUTE_MS = 60_000;

  private final Simulation sim = new Simulation();

  BalancerTest() throws IOException {}

  @Test
  void oneOfTwoRivalsGoesToAnIdleLikeDeviceAndStays() {
    sim.agent("a", "g");
    List<Program> rivals = List.of(work(shared(1)), work(shared(1)));
    sim.agent("unlike", "c");
    sim.pass(MINUTE_MS);
    assertThat(moves()).isEmpty();

    sim.agent("b", "g");
    sim.pass(Balancer.SPAN_MS - 1000);
    assertThat(moves()).isEmpty();
    sim.pass(30 * MINUTE_MS);
    assertThat(moves())
        .map(MoveStatus::getCause)
        .containsExactly("a/0 was contended, and b/0 idle");
    assertThat(rivals).map(job -> job.bytes().get(0)).containsExactlyInAnyOrder("a/0", "b/0");
  }

  @Test
  void aJobThatSeesBothDevicesGoesOnSeeingBoth() {
    sim.agent("a", "gg");
    Program first = work(shared(0));
    Program leaver = work(shared(0));
    work(shared(0));
    sim.pass(MINUTE_MS);
    assertThat(moves()).isEmpty();
    leaver.exit();
    sim.pass(MINUTE_MS);
    assertThat(first.leased()).containsExactly("a/1", "a/0");
    assertThat(first.bytes()).isEqualTo(Map.of(0, "a/1"));
  }

  @Test
  void aJobKeepsToItsOwnFiltersAndAHighPriorityGoesLast() {
    sim.agent("a", "g");
    sim.limit(
        Tenant.newBuilder().setPriority(Priority.PRIORITY_HIGH), Tenant.PRIORITY_FIELD_NUMBER);
    Program urgent = work(shared(1));
    Program tied = sim.start(sim.tokenOf("x"), shared(1).setNode("a"), 0);
    Program free = sim.start(sim.tokenOf("y"), shared(1), 0);
    tied.working = true;
    free.working = true;
    sim.agent("b", "g");
    sim.pass(MINUTE_MS);
    assertThat(List.of(urgent, tied, free))
        .map(job -> job.bytes().get(0))
        .containsExactly("a/0", "a/0", "b/0");
  }

  @Test
  void aShortCrowdMovesNobodyAndPinnedJobsAreAskedOnce() {
    sim.agent("a", "g");
    Program steady = work(shared(1));
    Program visitor = sim.start(shared(1), 0);
    sim.agent("b", "g");
    for (int round = 0; round < 50; round++) {
      visitor.working = !visitor.working;
      sim.pass(5_000);
    }
    assertThat(moves()).isEmpty();

    visitor.working = true;
    visitor.pinned = true;
    steady.pinned = true;
    sim.pass(30 * MINUTE_MS);
    assertThat(moves())
        .map(MoveStatus::getReason)
        .containsExactly("it has variables", "it has variables");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void underChangingLoadsEachJobWaitsTwiceAsLongForItsNextMove(int seed) {
    Random random = new Random(seed);
    sim.agent("a", "g");
    List<Program> jobs = Stream.generate(() -> work(shared(1))).limit(4).toList();
    sim.agent("b", "gg");
    while (sim.nowMs() < 30 * MINUTE_MS) {
      jobs.forEach(job -> job.working = random.nextBoolean());
      sim.pass(1000L * random.nextInt(90));
    }
    assertThat(moves()).isNotEmpty();
    for (Program job : jobs) {
      List<MoveStatus> own =
          moves().stream().filter(m -> m.getJob().equals(job.opened.getJob())).toList();
      for (int i = 1; i < own.size(); i++) {
        assertThat(own.get(i).getStartedMs() - own.get(i - 1).getStartedMs())
            .isGreaterThanOrEqualTo(Balancer.FIRST_REST_MS << (i - 1));
      }
    }
  }

  private Program work(DeviceRequest.Builder request) {
    Program job = sim.start(request, 0);
    job.working = true;
    return job;
  }

  private List<MoveStatus> moves() {
    return sim.pool.status(sim.admin).getMovesList();
  }
}
