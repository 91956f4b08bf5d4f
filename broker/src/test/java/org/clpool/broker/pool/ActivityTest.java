package org.clpool.broker.pool;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.clpool.broker.Samples.shared;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.clpool.broker.pool.Simulation.Agent;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.proto.Activity;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Rates;
import org.clpool.proto.TenantStatus;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UsageQuery;
import org.clpool.proto.UsageReport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ActivityTest {
  private static final long HOUR_MS = 3600_000;
  private static final long DAY_MS = 24 * HOUR_MS;

  private final Simulation sim = new Simulation();
  private final Agent agent = sim.agent("a", "g");
  private final TokenInfo lab = sim.tokenOf("lab");

  ActivityTest() throws IOException {}

  @Test
  void statusShowsWhoHasTheDeviceAndATenantSeesOnlyItself() {
    work(sim.client);
    Program job = work(lab);
    sim.pass(20_000);
    PoolStatus status = sim.pool.status(sim.admin);
    assertRates(status.getDevices(0).getActivity().getRecent(), 1, 1);
    assertRates(status.getTenants(1).getActivity().getRecent(), 0.5, 0.5);
    assertRates(status.getJobs(0).getActivity().getRecent(), 0.5, 0.5);
    assertThat(sim.pool.status(lab).getTenantsList())
        .map(TenantStatus::getName)
        .containsExactly("lab");
    assertThat(usage(lab, 0, 0).getTenantsMap()).containsOnlyKeys("lab");

    job.exit();
    sim.pass(20_000);
    TenantStatus ended = sim.pool.status(sim.admin).getTenants(1);
    assertThat(ended.getActivity().getTotal().getBusyNs()).isEqualTo(sim.workedNs.get("lab"));
    assertRates(ended.getActivity().getRecent(), 0, 0);
    List<Rates> chart = requireNonNull(sim.pool.history().tenants().get("default"));
    assertRates(chart.get(History.STEPS - 1), 1, 0);
    assertRates(chart.get(History.STEPS - 5), 0.5, 0.5);
    assertRates(chart.get(0), 0, 0);
    assertThat(sim.pool.history().jobs()).hasSize(2);
    sim.pass(300_000);
    assertThat(sim.pool.history().jobs()).hasSize(1);
  }

  @Test
  void anOutageOrARestartMakesNoPeak() {
    work(lab);
    sim.pass(5_000);
    agent.cutOff();
    sim.pass(Jobs.GRACE_MS + 10_000);
    agent.connect();
    for (int round = 0; round < 2; round++) {
      sim.pass(10_000);
      assertThat(sim.pool.status(lab).getTenants(0).getActivity().getTotal().getBusyNs())
          .isEqualTo(sim.workedNs.get("lab"));
      assertThat(sim.pool.history().devices().get("a/0")).allMatch(step -> step.getBusy() < 1.01);
      sim.restartBroker();
    }
  }

  @Test
  void aLongKernelThatIsChargedAfterwardsIsSpreadOverItsTime() {
    Series series = new Series(1_000, 10);
    series.add(Activity.newBuilder().setBusyNs(8_000_000_000L).build(), 99_000, 100_000);
    assertRates(series.rates(101_500, 0, 8), 1, 0);
    assertRates(series.rates(101_500, 8, 2), 0, 0);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void usageIsExactWhateverRestarts(long seed) {
    Random random = new Random(seed);
    List<Program> running = new ArrayList<>();
    for (int step = 0; step < 150; step++) {
      switch (random.nextInt(9)) {
        case 0, 1 -> running.add(work(random.nextBoolean() ? lab : sim.client));
        case 2, 3 -> {
          if (!running.isEmpty()) {
            running.remove(random.nextInt(running.size())).exit();
          }
        }
        case 4 -> sim.restartBroker();
        case 5 -> agent.restart();
        case 6 -> {
          agent.cutOff();
          sim.pass(1_000);
          sim.skip(random.nextInt(2) * HOUR_MS);
          sim.pass(1_000);
          agent.connect();
        }
        case 7 -> sim.skip(random.nextInt(5) * HOUR_MS);
        default -> {
          sim.store.full = true;
          sim.skip(HOUR_MS);
          sim.pass(1_000);
          sim.store.full = false;
        }
      }
      sim.pass(Pool.TICK_MS * (1 + random.nextInt(30)));
      assertThat(busy(usage(sim.admin, 0, 0))).isEqualTo(sim.workedNs);
    }
    running.forEach(Program::exit);
    sim.skip(HOUR_MS);
    sim.pass(UsageLedger.SAVE_MS);
    assertThat(agent.unsentSheets()).isZero();
    sim.restartBroker();
    assertThat(busy(usage(sim.admin, 0, 0))).isEqualTo(sim.workedNs).hasSize(2);
  }

  @Test
  void oldDaysAreFoldedAndThenDropped() {
    Program job = work(lab);
    long firstMs = sim.wallMs();
    for (int day = 0; day < UsageLedger.DAYS_KEPT + 10; day++) {
      job.working = true;
      sim.pass(100);
      job.working = false;
      sim.skip(DAY_MS - 400);
      sim.pass(300);
    }
    sim.restartBroker();
    assertThat(sim.store.records.keySet())
        .filteredOn(name -> name.startsWith("usage/"))
        .hasSize(UsageLedger.DAYS_KEPT);
    assertThat(busy(usage(lab, 0, 0))).containsEntry("lab", UsageLedger.DAYS_KEPT * 100_000_000L);

    UsageReport old = usage(lab, firstMs + 50 * DAY_MS, firstMs + 50 * DAY_MS + 1);
    assertThat(old.getUntilMs() - old.getSinceMs()).isEqualTo(DAY_MS);
    assertThat(busy(old)).containsEntry("lab", 100_000_000L);
    UsageReport late = usage(lab, firstMs + 400 * DAY_MS, firstMs + 400 * DAY_MS + 1);
    assertThat(late.getUntilMs() - late.getSinceMs()).isEqualTo(HOUR_MS);
    assertThat(busy(late)).containsEntry("lab", 100_000_000L);
    assertThat(busy(usage(lab, late.getUntilMs(), late.getUntilMs() + HOUR_MS))).isEmpty();
    assertThatThrownBy(() -> usage(lab, sim.wallMs() + 5, 0)).hasMessageContaining("before now");
  }

  private Program work(TokenInfo token) {
    Program program = sim.start(token, shared(1), 0);
    program.working = true;
    return program;
  }

  private UsageReport usage(TokenInfo caller, long sinceMs, long untilMs) {
    return sim.pool.usage(
        caller, UsageQuery.newBuilder().setSinceMs(sinceMs).setUntilMs(untilMs).build());
  }

  private static Map<String, Long> busy(UsageReport report) {
    Map<String, Long> busy = new TreeMap<>();
    report.getTenantsMap().forEach((tenant, sum) -> busy.put(tenant, sum.getBusyNs()));
    return busy;
  }

  private static void assertRates(Rates rates, double busy, double waiting) {
    assertThat(rates.getBusy()).isCloseTo(busy, within(0.01));
    assertThat(rates.getWaiting()).isCloseTo(waiting, within(0.01));
  }
}
