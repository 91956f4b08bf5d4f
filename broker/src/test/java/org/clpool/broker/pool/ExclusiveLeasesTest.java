package org.clpool.broker.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.broker.Samples.exclusive;
import static org.clpool.broker.Samples.shared;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.clpool.broker.pool.Simulation.Agent;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.proto.JobStatus;
import org.clpool.proto.KeepJob;
import org.clpool.proto.OpenJob;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Tenant;
import org.clpool.proto.Ticket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who makes way for an exclusive lease, who may have one, and for how long. */
class ExclusiveLeasesTest {
  private final Simulation sim = new Simulation();
  private final Agent agent = sim.agent("a", "gg");

  ExclusiveLeasesTest() throws IOException {}

  @Test
  void anIdleJobLendsOnlyWhatIsWantedAndGetsItBack() {
    Program idle = sim.start(shared(0));
    long askedAtMs = sim.nowMs();
    Program alone = sim.start(exclusive(1), 0);

    assertThat(sim.nowMs() - askedAtMs).isBetween(IdleJobs.IDLE_MS, IdleJobs.IDLE_MS + 1000);
    assertThat(alone.leased()).containsExactly("a/1");
    assertThat(idle.leased()).containsExactly("a/0");
    assertThatThrownBy(() -> idle.bind(1, idle.opened)).hasMessageContaining("has moved");
    sim.restartBroker();
    alone.exit();
    sim.pass(1000);
    assertThat(idle.leased()).containsExactly("a/0", "a/1");
  }

  @Test
  void aJobThatHasLentAllSaysSoAndTakesALikeDeviceWhenThereIsOne() {
    Program idle = sim.start(shared(0));
    assertThat(sim.start(exclusive(0), 0).leased()).hasSize(2);
    sim.restartBroker();
    assertThatThrownBy(() -> sim.pool.join(new Keeper(sim.client, keepJob()), idle.opened.getJob()))
        .hasMessageContaining("was idle, and exclusive jobs have its devices");
    assertThatThrownBy(() -> idle.move("")).hasMessageContaining("nothing to move");

    sim.agent("b", "g");
    idle.bind(1, idle.find(1));
    assertThat(idle.bytes()).isEqualTo(Map.of(1, "b/0"));
  }

  @Test
  void aJobThatHasASessionOrChoseItsDevicesOrIsParkedLendsNothing() {
    for (Program job : List.of(sim.start(shared(2)), sim.start(shared(0), 0))) {
      assertThatThrownBy(() -> sim.start(exclusive(1))).hasMessageContaining("busy with shared");
      job.exit();
    }
    sim.start(shared(0), 0);
    agent.leaving = true;
    agent.exit();
    agent.leaving = false;
    agent.connect();
    sim.restartBroker();
    sim.pass(10_000);
    assertThatThrownBy(() -> sim.start(exclusive(1))).hasMessageContaining("busy with shared");
  }

  @Test
  void theRightCanBeWithheldButNotFromAScheduler() {
    sim.limit(
        Tenant.newBuilder().setExclusiveForbidden(true), Tenant.EXCLUSIVE_FORBIDDEN_FIELD_NUMBER);
    sim.restartBroker();
    assertThatThrownBy(() -> sim.start(exclusive(1).setWaitMs(60_000)))
        .hasMessageContaining("tenant default may not lease devices exclusively");
    assertThat(sim.start(shared(1)).leased()).hasSize(1);
    OpenJob kept = OpenJob.newBuilder().setRequest(exclusive(1)).build();
    assertThat(sim.await(sim.pool.keep(new Keeper(sim.admin, keepJob()), kept))).isNotEmpty();
  }

  @Test
  void aLeaseThatIsBoundedInTimeBecomesASharedOneAndGoesOn() throws IOException {
    sim.limit(
        Tenant.newBuilder().setExclusiveTimeLimitMs(60_000),
        Tenant.EXCLUSIVE_TIME_LIMIT_MS_FIELD_NUMBER);
    long untilMs = sim.wallMs() + 60_000;
    Program alone = sim.start(exclusive(0), 0);
    Ticket ticket = Ticket.parseFrom(alone.opened.getNodes(0).getTicket());
    assertThat(ticket.getExclusiveUntilMs()).isEqualTo(untilMs);
    sim.pass(30_000);
    sim.restartBroker();

    assertThat(sim.start(shared(1).setWaitMs(600_000)).leased()).hasSize(1);

    assertThat(sim.wallMs()).isBetween(untilMs, untilMs + 500);
    assertThat(sim.pool.status(sim.admin).getJobsList())
        .hasSize(2)
        .noneMatch(JobStatus::getExclusive);
    assertThat(alone.bytes()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void whateverHappensNobodyReachesAnExclusiveDeviceAndAllComesBack(int seed) {
    Random random = new Random(seed);
    sim.agent("b", "gg");
    List<Program> listers = new ArrayList<>();
    List<Program> loners = new ArrayList<>();
    int granted = 0;
    for (int round = 0; round < 250; round++) {
      List<Program> some = random.nextBoolean() ? listers : loners;
      Program job = some.isEmpty() ? null : some.get(random.nextInt(some.size()));
      try {
        switch (random.nextInt(9)) {
          case 0 -> listers.add(sim.start(shared(0)));
          case 1, 2 -> {
            loners.add(sim.start(exclusive(random.nextInt(3)), 0));
            granted++;
          }
          case 3 -> sim.restartBroker();
          case 4 -> {
            if (job != null) {
              job.bind(0, random.nextBoolean() ? job.opened : job.find(0));
            }
          }
          default -> {
            if (job != null) {
              some.remove(job);
              job.exit();
            }
          }
        }
      } catch (RefusedException | CompletionException refused) {
        assertThat(refused).hasMessageFindingMatch("asked for|moved|no longer has");
      }
      sim.pass(100L * random.nextInt(30));
      for (Program loner : loners) {
        for (Program other : Stream.concat(listers.stream(), loners.stream()).toList()) {
          if (!other.equals(loner)) {
            assertThat(loner.leased())
                .noneMatch(d -> other.leased().contains(d) || other.bytes().containsValue(d));
          }
        }
      }
    }
    assertThat(granted).isGreaterThan(10);
    loners.forEach(Program::exit);
    sim.pass(1000);
    assertThat(listers).allMatch(job -> job.leased().size() == job.opened.getDevicesCount());
    listers.forEach(Program::exit);
    assertThat(sim.held()).isEmpty();
  }

  private static KeepJob keepJob() {
    return KeepJob.newBuilder().setName("slurm-1").setTenant("default").build();
  }
}
