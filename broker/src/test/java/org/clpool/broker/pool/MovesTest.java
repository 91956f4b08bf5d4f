package org.clpool.broker.pool;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.broker.Samples.exclusive;
import static org.clpool.broker.Samples.shared;
import static org.clpool.proto.MoveStatus.State.STATE_DONE;
import static org.clpool.proto.MoveStatus.State.STATE_FAILED;
import static org.clpool.proto.MoveStatus.State.STATE_UNDER_WAY;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.Samples;
import org.clpool.broker.pool.Simulation.Agent;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.proto.CreateToken;
import org.clpool.proto.LeasedNode;
import org.clpool.proto.MoveJob;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.MoveText;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.StoredJob;
import org.clpool.proto.Tenant;
import org.clpool.proto.TokenInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MovesTest {
  private final Simulation sim = new Simulation();

  MovesTest() throws IOException {}

  @Test
  void aJobHoldsBothDevicesUntilItsSessionHasLeft() {
    Agent a = sim.agent("a", "gg");
    sim.agent("b", "cg");
    Program job = sim.start(exclusive(1).setNode("a"), 0);
    job.frozen = true;
    CompletableFuture<MoveStatus> move = job.move("");
    sim.pass(60_000);
    assertThat(sim.held()).containsExactly("a/0", "b/1");
    assertThat(sim.pool.status(sim.admin).getMoves(0).getState()).isEqualTo(STATE_UNDER_WAY);
    assertThatThrownBy(() -> job.move("")).hasMessageContaining("moving already");
    byte[] old = job.opened.getNodes(0).getTicket().toByteArray();
    assertThatThrownBy(() -> a.gate.admit(old)).hasMessageContaining("has moved");
    job.frozen = false;
    assertThat(says(move)).startsWith("moved from a/0 to b/1 in ");
    assertThat(sim.held()).containsExactly("b/1");
    assertThat(says(job.move("b"))).isEqualTo("is there already");
    assertThatThrownBy(() -> a.gate.admit(old)).hasMessageContaining("moved");
  }

  @Test
  void onlyModelAndDriverMakeDevicesAlike() {
    sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    Register.Builder newer = Samples.node("newer", "g");
    newer.getDevicesBuilder(0).getDescriptionBuilder().addProperties(Samples.number(0x102D, 2));
    sim.agent(newer);
    assertThat(says(job.move(""))).contains("a/0 has nowhere to go: the pool has no other device");
    Register.Builder smaller = Samples.node("smaller", "g");
    smaller
        .getDevicesBuilder(0)
        .getDescriptionBuilder()
        .setProperties(1, Samples.number(0x101F, 1))
        .setProperties(2, Samples.number(0x106A, 9));
    sim.agent(smaller);
    assertThat(says(job.move("newer"))).contains("node newer has no other device");
    assertThat(says(job.move(""))).startsWith("moved from a/0 to smaller/0");
  }

  @Test
  void theDestinationKeepsItsRules() {
    sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    List.of("busy", "drained", "forbidden").forEach(name -> sim.agent(name, "g"));
    sim.start(exclusive(1).setNode("busy"));
    sim.await(sim.pool.drain("drained"));
    sim.limit(Tenant.newBuilder().setNode("a,busy,drained"), Tenant.NODE_FIELD_NUMBER);
    assertThat(says(job.move("")))
        .endsWith(
            "1 is held exclusively, 1 is not allowed for tenant default, 1 is on a node that is drained");
    assertThat(job.find().getEdition()).isZero();
  }

  @Test
  void aClientMovesOnlyItsTenantsJobs() {
    sim.agent("a", "gg");
    Program job = sim.start(shared(1), 0);
    CreateToken create = CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant("x").build();
    TokenInfo other =
        sim.pool.tokens().authenticate(sim.pool.tokens().create(create).join().reveal());
    MoveJob request = MoveJob.newBuilder().setJob(job.opened.getJob()).build();
    assertThatThrownBy(() -> sim.pool.move(other, request)).hasMessageContaining("no job");
    assertThat(says(sim.pool.move(sim.client, request))).startsWith("moved from a/0 to a/1");
    assertThat(sim.pool.status(other).getMovesList()).isEmpty();
  }

  @Test
  void aDrainDoublesUpAndIsBlockedOnlyByWhatAJobUses() {
    Agent a = sim.agent("a", "gc");
    sim.agent("b", "g");
    Program onGpu = sim.start(shared(0), 0);
    Program onBoth = sim.start(shared(2).setNode("a"), 0, 1);
    sim.agent("c", "g");
    assertThat(sim.await(sim.pool.drain("a")))
        .isEqualTo(a.told.stream().sorted((x, y) -> x.getState().compareTo(y.getState())).toList())
        .map(MoveStatus::getState)
        .containsExactly(STATE_DONE, STATE_FAILED);
    assertThat(onGpu.leased()).containsExactly("c/0", "b/0", "a/1");
    assertThat(onBoth.bytes().values()).containsExactlyInAnyOrder("a/0", "a/1");
    sim.await(sim.pool.drain("c"));
    assertThat(onGpu.leased()).containsExactly("b/0", "b/0", "a/1");
    assertThat(onGpu.bytes()).isEqualTo(Map.of(0, "b/0"));
  }

  @Test
  void anObjectionBringsBackWhatHadMoved() {
    sim.agent("a", "gg");
    Program job = sim.start(exclusive(2), 0, 1);
    Agent b = sim.agent("b", "g");
    sim.agent("c", "g");
    job.full.addAll(List.of("b", "c"));
    assertThat(says(job.move("b"))).endsWith(": no room on b");
    job.full.remove("b");
    job.frozen = true;
    CompletableFuture<MoveStatus> move = job.move("");
    job.bind(0, job.find());
    sim.pass(Move.TIMEOUT_MS + 1000);
    assertThat(job.bytes()).isEqualTo(Map.of(0, "b/0", 1, "a/1"));
    job.frozen = false;
    assertThat(says(move)).contains("did not answer within");
    assertThat(job.bytes()).isEqualTo(Map.of(0, "a/0", 1, "a/1"));
    assertThat(b.sessions()).isZero();
    assertThat(sim.held()).containsExactly("a/0", "a/1");
  }

  @Test
  void aFullOrLostDestinationIsPassedOver() {
    sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    Agent b = sim.agent("b", "g");
    sim.agent("c", "g");
    sim.agent("d", "g");
    job.full.add("c");
    CompletableFuture<MoveStatus> move = job.move("");
    b.cutOff();
    assertThat(says(move)).startsWith("moved from a/0 to d/0");
    assertThat(sim.pool.status(sim.admin).getMovesList())
        .map(MoveStatus::getReason)
        .containsExactly("node b went down", "no room on c", "");
    assertThat(List.of(sim.pool.movesDone(), sim.pool.movesFailed())).containsExactly(1L, 2L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aMoveGoesOnThroughARestartOfTheBroker(boolean pinned) {
    sim.agent("a", "g");
    Program job = sim.start(exclusive(1), 0);
    sim.agent("b", "g");
    job.pinned = pinned;
    assertThat(job.move("b")).isNotDone();
    sim.restartBroker();
    assertThat(sim.held()).containsExactly("a/0", "b/0");
    sim.pass(1000);
    assertThat(sim.pool.status(sim.admin).getMoves(0).getState())
        .isEqualTo(pinned ? STATE_FAILED : STATE_DONE);
    assertThat(sim.held())
        .containsExactly(pinned ? "a/0" : "b/0")
        .isEqualTo(job.leased())
        .containsAll(job.bytes().values());
  }

  @Test
  void aJobStoredWithoutSlotsHasThemInOrder() throws IOException {
    sim.agent("a", "gg");
    Program job = sim.start(shared(2), 1);
    String name = "jobs/" + job.opened.getJob();
    byte[] record = requireNonNull(sim.store.records.get(name));
    StoredJob.Builder stored = StoredJob.parseFrom(record).toBuilder();
    stored.getDevicesBuilderList().forEach(StoredJob.Device.Builder::clearSlot);
    sim.store.records.put(name, stored.build().toByteArray());
    sim.restartBroker();
    assertThat(job.find().getDevicesList()).isEqualTo(job.opened.getDevicesList());
  }

  @Test
  void aMoveThatCannotBeStoredIsGivenUp() {
    sim.agent("a", "gg");
    Program job = sim.start(shared(1));
    sim.store.full = true;
    assertThat(says(job.move(""))).contains("cannot save its state");
    sim.store.full = false;
    assertThat(job.leased()).containsExactly("a/0");
  }

  @Test
  void anUnreachableSlotLeavesOnlyANodeThatIsDownOrLeaving() {
    Agent a = sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    sim.agent("b", "g");
    assertThat(job.find(0).getEdition()).isZero();
    a.cutOff();
    assertThat(job.find().getEdition()).isZero();
    assertThat(job.find(0, 7).getNodes(0).getName()).isEqualTo("b");
    // The node was only cut off from the broker, so its session is asked to move, and not ended.
    sim.pass(Jobs.GRACE_MS + 1000);
    a.connect();
    sim.pass(1000);
    assertThat(a.endedJobs).isEmpty();
    assertThat(sim.held()).containsExactly("b/0").containsAll(job.bytes().values());
  }

  @Test
  void aJobThatFailedToLeaveWaitsForItsNodeWhichReturnsForTenMinutes() {
    Agent a = sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    sim.agent("b", "g");
    job.full.add("b");
    a.leaving = true;
    sim.pass(1000);
    assertThat(a.told).map(MoveStatus::getReason).containsExactly("no room on b");
    assertThat(job.find(0).getNodes(0).getIsReturning()).isTrue();
    a.exit();
    sim.pass(2 * Moves.AVOIDED_MS);
    assertThat(job.find(0).getNodes(0).getName()).isEqualTo("a");
    sim.restartBroker();
    assertThat(job.find().getNodes(0))
        .matches(LeasedNode::getIsDown)
        .matches(LeasedNode::getIsReturning);
    sim.pass(Node.RETURNING_MS);
    assertThat(job.find().getNodes(0).getIsReturning()).isFalse();
  }

  @Test
  void aSlotLeavesADeviceThatItsAgentComesBackWithout() {
    Agent a = sim.agent("a", "gg");
    Program job = sim.start(shared(2));
    a.leaving = true;
    sim.pass(1000);
    a.exit();
    sim.agent("a", "g");
    sim.agent("b", "g");
    assertThat(job.find(0).getEdition()).isZero();
    job.find(1);
    sim.pass(1000);
    assertThat(job.leased()).containsExactly("a/0", "b/0");
  }

  @Test
  void anAgentThatIsKilledWhileItStopsIsNotReturning() {
    Agent a = sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    a.leaving = true;
    sim.pass(100);
    a.cutOff();
    assertThat(job.find().getNodes(0).getIsReturning()).isFalse();
  }

  @Test
  void aMoveThatIsCutOffByTheEndOfADrainIsNotDone() {
    Agent a = sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    sim.agent("b", "g");
    job.frozen = true;
    CompletableFuture<MoveStatus> move = job.move("");
    sim.pass(1000);
    a.endSessions();
    a.exit();
    assertThat(sim.await(move).getState()).isEqualTo(STATE_FAILED);
    assertThat(says(move)).endsWith("only its lease has moved: the node was shut down");
    assertThat(job.leased()).containsExactly("b/0");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aMoveThatWasAnsweredJustBeforeItsNodeWentIsDone(boolean inOrder) {
    Agent a = sim.agent("a", "g");
    Program job = sim.start(shared(1), 0);
    sim.agent("b", "g");
    CompletableFuture<MoveStatus> move = job.move("");
    sim.pass(Pool.TICK_MS);
    assertThat(job.bytes()).containsValue("b/0");
    assertThat(move).isNotDone();
    if (inOrder) {
      a.endSessions();
      a.exit();
    } else {
      a.cutOff();
    }
    assertThat(sim.await(move).getState()).isEqualTo(STATE_DONE);
  }

  @Test
  void aLookupBringsAJobBackButDoesNotHoldIt() {
    sim.agent("a", "g");
    Program job = sim.start(shared(1));
    sim.pool.release(job, Parting.SILENT);
    assertThat(sim.held()).isEmpty();
    assertThat(job.leased()).containsExactly("a/0").isEqualTo(sim.held());
    sim.pass(10_000);
    assertThat(sim.held()).isEmpty();
  }

  @Test
  void nodesHearOfLeavingSessionsOnlyWhileTheyMayLeave() {
    sim.agent("a", "g");
    sim.limit(Tenant.newBuilder().setSessionLimit(1), Tenant.SESSION_LIMIT_FIELD_NUMBER);
    Program job = sim.start(shared(1), 0);
    Agent b = sim.agent("b", "g");
    CompletableFuture<MoveStatus> move = job.move("b");
    assertThat(b.gate.latest().getLeavingByJobMap()).isEqualTo(Map.of(job.opened.getJob(), 1));
    assertThat(b.gate.latest().getLeavingByTenantMap()).isEqualTo(Map.of("default", 1));
    sim.await(move);
    sim.pass(100);
    assertThat(b.gate.latest().getLeavingByJobMap()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void whateverHappensBytesFollowTheLeaseAndNothingLeaks(int seed) {
    Random random = new Random(seed);
    List<String> names = List.of("a", "b", "c", "d");
    List<Agent> agents = names.stream().map(name -> sim.agent(name, "gg")).toList();
    Program alone = sim.start(exclusive(2), 0, 1);
    List<Program> jobs = List.of(alone, sim.start(shared(1), 0), sim.start(shared(3), 0, 2));
    for (int round = 0; round < 300; round++) {
      Program job = jobs.get(random.nextInt(jobs.size()));
      String node = names.get(random.nextInt(names.size()));
      try {
        switch (random.nextInt(12)) {
          case 0 -> sim.restartBroker();
          case 1 -> job.frozen = !job.frozen;
          case 2 -> job.full.add(node);
          case 3, 4 -> job.full.clear();
          case 5 -> assertThat(sim.pool.drain(node)).isNotCompletedExceptionally();
          case 6, 7 -> sim.pool.undrain(node).join();
          default ->
              assertThat(job.move(random.nextBoolean() ? node : "")).isNotCompletedExceptionally();
        }
      } catch (RefusedException e) {
        assertThat(e).hasMessageContaining("moving already");
      }
      sim.pass(100L * random.nextInt(4));
      for (Program other : jobs.subList(1, jobs.size())) {
        assertThat(other.bytes().values()).doesNotContainAnyElementsOf(alone.bytes().values());
        assertThat(other.leased()).doesNotContainAnyElementsOf(alone.leased());
      }
    }
    names.forEach(node -> sim.pool.undrain(node).join());
    for (Program job : jobs) {
      job.frozen = false;
      job.full.clear();
    }
    sim.pass(60_000);
    List<String> leased = new ArrayList<>();
    for (Program job : jobs) {
      assertThat(sim.await(job.move("")).getState()).isEqualTo(STATE_DONE);
      job.bytes().forEach((slot, place) -> assertThat(job.leased().get(slot)).isEqualTo(place));
      leased.addAll(job.leased());
    }
    assertThat(sim.held()).containsAll(leased);
    assertThat(agents).allMatch(agent -> agent.endedJobs.isEmpty());
    jobs.forEach(sim.pool::close);
    assertThat(sim.held()).isEmpty();
    assertThat(sim.store.records.keySet()).noneMatch(name -> name.startsWith("jobs/"));
  }

  private String says(CompletableFuture<MoveStatus> move) {
    return MoveText.of(sim.await(move));
  }
}
