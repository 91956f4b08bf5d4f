package org.clpool.agent;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.clpool.proto.Refusal.Reason.REASON_BUSY;
import static org.clpool.proto.Refusal.Reason.REASON_FORBIDDEN;
import static org.clpool.proto.Refusal.Reason.REASON_LEAVING;
import static org.clpool.proto.Refusal.Reason.REASON_NOT_FOUND;
import static org.clpool.proto.Refusal.Reason.REASON_UNAUTHENTICATED;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.clpool.proto.Address;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.EndSessions;
import org.clpool.proto.Frames;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Macs;
import org.clpool.proto.Preamble;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Register;
import org.clpool.proto.Service;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Ticket;
import org.clpool.proto.ToAgent;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An agent with real workers on PoCL, and a broker that signs whatever a test wants. */
final class AgentTest {
  private static final Map<String, String> TWO_DEVICES =
      Map.of("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd", "POCL_DEVICES", "pthread pthread");

  @TempDir private Path root;
  private final ScriptedBroker broker = new ScriptedBroker();
  private final List<Caller> callers = new ArrayList<>();
  private @Nullable Agent agent;
  private Address address = Address.tcp("127.0.0.1", 0);

  AgentTest() throws IOException {}

  @AfterEach
  void closeAll() throws IOException {
    for (Caller caller : callers) {
      caller.close();
    }
    if (agent != null) {
      agent.close();
    }
    broker.close();
    assertThat(workers()).isEmpty();
  }

  @Test
  void registersTheChosenDevicesAndItsSessionsWithEveryBroker() throws Exception {
    start(
        config -> {
          config.export = List.of("1");
          config.labels = Map.of("rack", "7");
          config.peerAdvertise = Address.tcp("fast.invalid", 0);
        });
    Register first = broker.registrations.take();
    assertThat(first.getDevicesList()).extracting(ProbedDevice::getIndex).containsExactly(1);
    assertThat(first.getLabelsMap()).containsExactlyEntriesOf(Map.of("rack", "7"));
    assertThat(first.getAddress()).isEqualTo(address.toString());
    assertThat(first.getPeerAddress()).isEqualTo("fast.invalid:" + address.port());
    refused(() -> open(ticket("hidden", 0)), REASON_NOT_FOUND, "no longer exports device 0");

    open(ticket("job", 1));
    broker.dropLink();

    Register second = broker.registrations.take();
    assertThat(second.getInstance()).isEqualTo(first.getInstance());
    assertThat(second.getState().getSessionsList())
        .extracting(SessionReport::getJob, SessionReport::getProgram)
        .containsExactly(tuple("job", "test\\x0aprogram"));
  }

  @Test
  void hasTheLastWordOnExclusivityAndLimits() throws Exception {
    start(config -> {});
    Caller holder = open(ticket("holder", 0).setExclusive(true));
    open(ticket("beside", 1));

    refused(() -> open(ticket("late", 0)), REASON_BUSY, "device 0 is held exclusively");
    refused(() -> open(ticket("third", 1).setSessionLimit(2)), REASON_BUSY, "limit of 2 sessions");

    end("holder", "an operator ended it");
    assertThat(holder.fatal()).contains("an operator ended it");
    refused(() -> open(ticket("holder", 0)), REASON_FORBIDDEN, "an operator ended it");
    open(ticket("next", 0).setExclusive(true));
  }

  @Test
  void resumesForTheSameJobUntilTheWorkerDies() throws Exception {
    start(config -> config.spares = 0);
    Caller first = open(ticket("job", 0));
    ByteString id = first.sessionId;
    first.close();
    Eventually.holds("it has hung up", () -> hungUp().equals(List.of(true)));

    refused(() -> resume(ticket("other", 0), id), REASON_FORBIDDEN, "another job");
    Caller second = resume(ticket("job", 0), id);
    assertThat(second.sessionId).isEqualTo(id);
    Eventually.holds("it is back", () -> hungUp().equals(List.of(false)));

    workers().forEach(ProcessHandle::destroyForcibly);
    Eventually.holds("its end is reported", () -> hungUp().isEmpty());
    refused(() -> resume(ticket("job", 0), id), REASON_NOT_FOUND, "killed (SIGKILL)");
  }

  @Test
  void takesAnEarlyProofOnceAndOnlyUnderTls() throws Exception {
    start(config -> config.spares = 0);
    Greeting fresh = early(ticket("job", 0), broker.nodeKey);

    assertThat(tookEarlyProof(fresh)).isTrue();
    assertThat(tookEarlyProof(fresh)).as("the same again").isFalse();
    assertThat(tookEarlyProof(early(ticket("job", 0), Macs.random(32)))).isFalse();
    assertThat(tookEarlyProof(early(ticket("job", 0).setSerial(0), broker.nodeKey)))
        .as("a ticket that an earlier agent may have seen")
        .isFalse();
    assertThat(tookEarlyProof(early(ticket("job", 0).setPlainDataLinks(true), broker.nodeKey)))
        .isFalse();
  }

  @Test
  void turnsStrangersAwayAndStillServes() throws Exception {
    start(config -> {});
    refused(
        () -> call().enter(ticket("forged", 0).build(), Macs.random(32), ByteString.EMPTY),
        REASON_UNAUTHENTICATED,
        "not valid on this node");

    Caller lost = call();
    lost.send(
        Greeting.newBuilder()
            .setVersion(Frames.VERSION)
            .setService(Service.SERVICE_BROKER)
            .build());
    assertThat(GreetingReply.parseFrom(lost.receive()).getRefusal().getMessage())
        .contains("not a broker");

    Caller browser = call();
    browser.socket.getOutputStream().write("GET / HTTP/1.1\r\nHost: x\r\n\r\n".getBytes(US_ASCII));
    assertThatThrownBy(browser::receive).isInstanceOf(IOException.class);

    Caller oldest = call();
    for (int i = 0; i < 512; i++) {
      call();
    }
    Caller newest = call();
    assertThat(GreetingReply.parseFrom(oldest.receive()).getRefusal().getMessage())
        .contains("too many connections");
    open(ticket("job", 0));
    assertThat(GreetingReply.parseFrom(newest.receive()).getRefusal().getMessage())
        .contains("took too long");
  }

  @Test
  void drainingServesRunningJobsOnly() throws Exception {
    Agent running = start(config -> {});
    open(ticket("running", 0));

    CompletableFuture<Void> drained = running.drain(Duration.ofMinutes(5));

    Eventually.holds("it is leaving", () -> broker.state.getLeaving());
    refused(() -> open(ticket("new", 0)), REASON_LEAVING, "shutting down");
    open(ticket("running", 0));
    assertThat(drained).isNotDone();
    end("running", "done");
    drained.join();
    assertThat(workers()).isEmpty();
  }

  @Test
  void aSessionTakesItsTenantsSpareAndAnotherFollows() throws Exception {
    start(config -> {});
    List<ProcessHandle> spare = workers();
    open(ticket("job", 0));
    assertThat(spare).hasSize(1);

    end("job", "done");

    Eventually.holds("the spare is used up", () -> !spare.get(0).isAlive());
    Eventually.holds("there is a new one", () -> workers().size() == 1);
    ProcessHandle next = workers().get(0);
    open(ticket("visit", 0).setTenant("other"));
    end("visit", "done");
    Eventually.holds("the visit is over", () -> hungUp().isEmpty());
    assertThat(next.isAlive()).as("another tenant's spare").isTrue();
  }

  @Test
  void saysWhatToInstallOnAHostWithNoDriver() throws Exception {
    Path none = Files.createDirectory(root.resolve("vendors"));
    assertThatThrownBy(() -> start(c -> c.environment = Map.of("OCL_ICD_VENDORS", none.toString())))
        .isInstanceOf(UserException.class)
        .hasMessageContainingAll("no OpenCL device", "pocl-opencl-icd");
  }

  @Test
  void listsTheDevicesWhenAChoiceMatchesNone() {
    assertThatThrownBy(() -> start(config -> config.export = List.of("cpu", "gpu")))
        .hasMessageContainingAll("--export 'gpu' matches no device", "0: ", "1: ");
    assertThatThrownBy(() -> Agent.start(new AgentConfig("twin", root.resolve("state"))))
        .hasMessageContaining("another agent uses the state directory");
  }

  private Agent start(Consumer<AgentConfig> change) {
    AgentConfig config = new AgentConfig("node", root.resolve("state"));
    config.isPrivate = true;
    config.listen = address;
    config.environment = TWO_DEVICES;
    config.cacheDir = Path.of("target/agent-cache");
    change.accept(config);
    Agent started = Agent.start(config);
    agent = started;
    started.join(List.of(broker.address()), ScriptedBroker.TOKEN).join();
    address = started.address();
    return started;
  }

  private static Ticket.Builder ticket(String job, int device) {
    return Ticket.newBuilder()
        .setJob(job)
        .setTenant(AgentConfig.FIRST_TENANT)
        .setSerial(1)
        .addDevices(DeviceRight.newBuilder().setIndex(device));
  }

  private Caller call() throws IOException {
    Caller caller = new Caller(address);
    callers.add(caller);
    return caller;
  }

  private static Greeting early(Ticket.Builder ticket, byte[] nodeKey) {
    ByteString serialized = ticket.build().toByteString();
    byte[] nonce = Macs.random(16);
    byte[] key = Macs.ticketKey(nodeKey, serialized.toByteArray());
    return Greeting.newBuilder()
        .setVersion(Frames.VERSION)
        .setService(Service.SERVICE_AGENT)
        .setWantsTls(true)
        .setPreamble(
            Preamble.newBuilder()
                .setKind(Preamble.Kind.KIND_NEW)
                .setTicket(serialized)
                .setNonce(ByteString.copyFrom(nonce))
                .setEarlyProof(ByteString.copyFrom(Macs.earlyProof(key, nonce, new byte[0]))))
        .build();
  }

  private boolean tookEarlyProof(Greeting greeting) throws IOException {
    Caller caller = call();
    caller.send(greeting);
    GreetingReply reply = GreetingReply.parseFrom(caller.receive());
    assertThat(reply.getChallenge()).hasSize(16);
    return reply.getTookEarlyProof();
  }

  private Caller open(Ticket.Builder ticket) throws IOException {
    return resume(ticket, ByteString.EMPTY);
  }

  private Caller resume(Ticket.Builder ticket, ByteString id) throws IOException {
    return call().enter(ticket.build(), broker.nodeKey, id);
  }

  private void end(String job, String reason) throws IOException {
    EndSessions.Builder order = EndSessions.newBuilder().setJob(job).setReason(reason);
    broker.send(ToAgent.newBuilder().setEndSessions(order).build());
  }

  private List<Boolean> hungUp() {
    return broker.state.getSessionsList().stream().map(SessionReport::getHungUp).toList();
  }

  private static List<ProcessHandle> workers() {
    return ProcessHandle.current()
        .descendants()
        .filter(process -> process.info().command().orElse("").endsWith("/java"))
        .filter(
            process ->
                process.parent().orElse(process).info().command().orElse("").endsWith("launch"))
        .toList();
  }

  private static void refused(ThrowingCallable call, Refusal.Reason reason, String words) {
    assertThatThrownBy(call)
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            RefusedException.class, refusal -> assertThat(refusal.reason()).isEqualTo(reason));
  }
}
