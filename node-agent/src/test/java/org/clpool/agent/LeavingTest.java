package org.clpool.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.clpool.proto.Address;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Dismiss;
import org.clpool.proto.Frames;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Leave;
import org.clpool.proto.Left;
import org.clpool.proto.Roll;
import org.clpool.proto.Roster;
import org.clpool.proto.Service;
import org.clpool.proto.Ticket;
import org.clpool.proto.ToAgent;
import org.clpool.proto.ToShim;
import org.clpool.proto.ToWorker;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An agent's part in moves, with real workers, and the test as broker and as shim. */
final class LeavingTest {
  private final ScriptedBroker broker = new ScriptedBroker();
  private final List<Caller> callers = new ArrayList<>();
  private final Agent agent;
  private final String device;

  LeavingTest(@TempDir Path root) throws Exception {
    AgentConfig config = new AgentConfig("node", root.resolve("state"));
    config.isPrivate = true;
    config.listen = Address.tcp("127.0.0.1", 0);
    config.cacheDir = Path.of("target/agent-cache");
    config.environment = Map.of("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd");
    config.spares = 0;
    agent = Agent.start(config);
    agent.join(List.of(broker.address()), ScriptedBroker.TOKEN).join();
    device = broker.registrations.take().getDevices(0).getId();
  }

  @AfterEach
  void closeAll() throws IOException {
    for (Caller caller : callers) {
      caller.close();
    }
    agent.close();
    broker.close();
  }

  @Test
  void aSessionOfAMovedJobIsToldOnceAndMayResumeAndParkButGetsNoCompany() throws Exception {
    Caller first = open(ticket(0), ByteString.EMPTY);
    roll(Roll.newBuilder().setRoster(roster(Roster.Moved.newBuilder().setEdition(1))));
    Leave order = first.await(ToShim.KindCase.LEAVE).getLeave();
    assertThat(order.getMayPark()).isFalse();
    assertThatThrownBy(() -> open(ticket(0), ByteString.EMPTY)).hasMessageContaining("has moved");

    Caller resumed = open(ticket(0), first.sessionId);
    assertThat(resumed.await(ToShim.KindCase.LEAVE).getLeave()).isEqualTo(order);
    answer(resumed, order.getOrder() + 1, "an answer to no order");
    answer(resumed, order.getOrder(), "pinned\n");
    Eventually.holds("the broker hears", () -> broker.state.getSessions(0).getEdition() == 1);
    assertThat(broker.state.getSessions(0).getObjection()).isEqualTo("pinned\\x0a");
    assertThat(broker.state.getSessions(0).getDevicesList()).containsExactly(device);
    assertThat(broker.state.getRosterSerial()).isEqualTo(9);

    broker.close();
    CompletableFuture<Void> drained = agent.drain(Duration.ZERO);
    for (int round = 0; round < 2; round++) {
      order = resumed.await(ToShim.KindCase.LEAVE).getLeave();
      assertThat(order.getMayPark()).isTrue();
      answer(resumed, order.getOrder(), "busy");
    }
    assertThatThrownBy(() -> open(ticket(1), ByteString.EMPTY))
        .hasMessageContaining("shutting down");
    resumed.tell(ToWorker.newBuilder().setDismiss(Dismiss.getDefaultInstance()));
    drained.get(Eventually.PATIENCE.toSeconds(), TimeUnit.SECONDS);
  }

  @Test
  void aSessionAboveTheLimitLastsOnlyWhileAnotherIsLeaving() throws Exception {
    Roll.Builder counts = Roll.newBuilder().putSessionsElsewhere(AgentConfig.FIRST_TENANT, 1);
    roll(
        counts
            .clone()
            .putLeavingByJob("job", 1)
            .putLeavingByTenant(AgentConfig.FIRST_TENANT, 1)
            .setRoster(roster(Roster.Moved.newBuilder().setEdition(1).addDevices(device))));
    Eventually.holds("the node has the counts", () -> broker.state.getRosterSerial() == 9);
    Caller borrowed = open(ticket(1).setSessionLimit(1), ByteString.EMPTY);
    roll(counts);
    assertThatThrownBy(() -> open(ticket(1).setSessionLimit(1), ByteString.EMPTY))
        .hasMessageContaining("limit of 1 session");
    assertThat(borrowed.fatal()).contains("above its limit of 1 session");
  }

  @Test
  void aCallerOfAnotherVersionIsToldWhichEndToUpgrade() throws IOException {
    for (int step : new int[] {-1, 1}) {
      try (Caller other = new Caller(agent.address())) {
        other.send(
            Greeting.newBuilder()
                .setVersion(Frames.VERSION + step)
                .setService(Service.SERVICE_AGENT)
                .build());
        assertThat(GreetingReply.parseFrom(other.receive()).getRefusal().getMessage())
            .contains("upgrade clpool on the " + (step < 0 ? "calling host" : "node"));
      }
    }
  }

  private Ticket.Builder ticket(long edition) {
    return Ticket.newBuilder()
        .setJob("job")
        .setTenant(AgentConfig.FIRST_TENANT)
        .setSerial(1)
        .setEdition(edition)
        .addDevices(DeviceRight.newBuilder().setId(device));
  }

  private static Roster.Builder roster(Roster.Moved.Builder moved) {
    return Roster.newBuilder()
        .setSerial(9)
        .addEntries(Roster.Entry.newBuilder().setJob("job"))
        .addMoved(moved.setJob("job"));
  }

  private void roll(Roll.Builder roll) throws IOException {
    broker.roll = roll.clone().clearRoster().build();
    broker.send(ToAgent.newBuilder().setRoll(roll).build());
  }

  private Caller open(Ticket.Builder ticket, ByteString resumed) throws IOException {
    Caller caller = new Caller(agent.address());
    callers.add(caller);
    return caller.enter(ticket.build(), broker.nodeKey, resumed);
  }

  private static void answer(Caller caller, long order, String objection) throws IOException {
    Left.Builder left =
        Left.newBuilder().setOrder(order).setObjection(ByteString.copyFromUtf8(objection));
    caller.tell(ToWorker.newBuilder().setLeft(left));
  }
}
