package org.clpool.broker.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.broker.Samples.GIB;
import static org.clpool.broker.Samples.shared;

import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.clpool.broker.pool.Simulation.Agent;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.SeatRequest;
import org.clpool.proto.Tenant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the broker promises of sessions and of memory, before nodes report them. */
class SeatsTest {
  private final Simulation sim = new Simulation();
  private final List<Agent> agents = Stream.of("a", "b", "c").map(n -> sim.agent(n, "g")).toList();
  private long lastId;
  private int limit;

  SeatsTest() throws IOException {}

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void burstsOnAllNodesGetExactlyWhatTheLimitLeaves(int seed) {
    Random random = new Random(seed);
    limit(4);
    sim.start(shared(1), 0);
    for (int round = 0; round < 200; round++) {
      Agent agent = agents.get(random.nextInt(agents.size()));
      for (int n = random.nextInt(4); n > 0 && agent.extras.getSeatsCount() > 0; n--) {
        agent.extras.removeSeats(random.nextInt(agent.extras.getSeatsCount()));
      }
      for (int n = random.nextInt(3); n > 0; n--) {
        ask(agents.get(random.nextInt(agents.size())));
      }
      sim.pass(Pool.TICK_MS);
      assertThat(granted()).isLessThanOrEqualTo(3);
      sim.pass(Pool.TICK_MS);
      int asked = agents.stream().mapToInt(each -> each.extras.getSeatsCount()).sum();
      assertThat(granted()).isEqualTo(Math.min(3, asked));
    }
  }

  @Test
  void theSeatOfANodeThatHasDiedComesFree() {
    limit(1);
    agents.subList(0, 2).forEach(this::ask);
    sim.pass(1000);
    agents.get(0).cutOff();
    sim.pass(1000);
    assertThat(agents.get(1).gate.latest().getSeatsList()).isEmpty();
    sim.pass(Jobs.GRACE_MS);
    assertThat(agents.get(1).gate.latest().getSeatsList()).containsExactly(2L);
  }

  @Test
  void aMinimumOfMemoryIsWhatIsLeftAfterEarlierMinimums() {
    agents.get(0).extras.addRoom(memory(6)).addUnallocated(memory(11));
    sim.pass(Pool.TICK_MS);
    assertThatThrownBy(() -> sim.start(atLeast(7))).hasMessageContaining("with only 6.0 GiB left");
    Program first = sim.start(atLeast(5));
    sim.start(atLeast(5));
    assertThatThrownBy(() -> sim.start(atLeast(2))).hasMessageContaining("with only 1.0 GiB left");
    first.exit();
    assertThat(sim.start(atLeast(6)).leased()).containsExactly("a/0");
  }

  private static DeviceRequest.Builder atLeast(int gib) {
    return shared(1).setNode("a").setMinMemoryBytes(gib * GIB);
  }

  private static DeviceMemory.Builder memory(int gib) {
    return DeviceMemory.newBuilder().setBytes(gib * GIB);
  }

  private void limit(int sessions) {
    limit = sessions;
    sim.limit(Tenant.newBuilder().setSessionLimit(sessions), Tenant.SESSION_LIMIT_FIELD_NUMBER);
  }

  private void ask(Agent agent) {
    agent.extras.addSeats(
        SeatRequest.newBuilder().setId(++lastId).setTenant("default").setLimit(limit));
  }

  private int granted() {
    return agents.stream().mapToInt(agent -> agent.gate.latest().getSeatsCount()).sum();
  }
}
