package org.clpool.broker.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.broker.Samples.GIB;
import static org.clpool.broker.Samples.exclusive;
import static org.clpool.broker.Samples.shared;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.MemoryStore;
import org.clpool.broker.Samples;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.CreateToken;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Lease;
import org.clpool.proto.OpenJob;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.SessionReport;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Tenant;
import org.clpool.proto.Ticket;
import org.clpool.proto.TicketGate;
import org.clpool.proto.ToAgent;
import org.clpool.proto.TokenInfo;
import org.junit.jupiter.api.Test;

/** Placement and the life of jobs, with no socket and a clock that the test moves. */
class PoolTest implements Clock {
  private final MemoryStore store = new MemoryStore();
  private final PoolKeys keys = PoolKeys.open(store, 1);
  private final List<Agent> agents = new ArrayList<>();
  private long now;
  private int term;
  private Pool pool = restart();
  private final TokenInfo client = first(Role.ROLE_CLIENT);
  private final TokenInfo admin = first(Role.ROLE_ADMIN);

  PoolTest() throws IOException {}

  @Test
  void programsThatTakeTheFirstDeviceSpreadOut() {
    new Agent("a", "gg");
    new Agent("b", "gg");
    assertThat(List.of(open(shared(0)), open(shared(0)), open(shared(0)), open(shared(0))))
        .allSatisfy(job -> assertThat(job.devices()).hasSize(4))
        .map(job -> job.devices().get(0))
        .doesNotHaveDuplicates();
  }

  @Test
  void theBestAreIdleThenGpusThenOnFewNodesThenAtHome() {
    new Agent("a", "gc");
    new Agent("b", "ggg");
    new Agent("home", "g");
    assertThat(open(shared(3)).devices()).containsExactly("b/0", "b/1", "b/2");
    assertThat(open(shared(1)).devices()).containsExactly("home/0");
    assertThat(open(shared(1)).devices()).containsExactly("a/0");
    assertThat(open(shared(1)).devices()).containsExactly("a/1");
  }

  @Test
  void filtersChooseAndARefusalExplains() {
    new Agent("a1", "gc");
    new Agent("b", "c");
    for (DeviceRequest.Builder request :
        List.of(
            shared(0).setType("GPU, accelerator"),
            shared(0).setVendor("nvidia,AMD"),
            shared(0).setVendor("Advanced Micro Devices, Inc."),
            shared(0).setName("radeon").setNode("A*"),
            shared(0).setMinMemoryBytes(3 * GIB))) {
      assertThat(open(request).devices()).containsExactly("a1/0");
    }
    assertThat(open(shared(1).setLabel("rack=b")).devices()).containsExactly("b/0");
    open(shared(2).setType("gpu").setWaitMs(9000))
        .refused("2 devices with type 'gpu', but the pool has only 1. Free now: a1/0 (gpu");
    open(exclusive(1).setNode("b")).refused("1 busy with shared jobs");
    assertThatThrownBy(() -> open(shared(0).setType("gpus")))
        .hasMessageContaining("not a device type");
  }

  @Test
  void aWaitingJobIsNotStarvedAndBlocksNoMoreThanItNeeds() {
    new Agent("a", "gg");
    Caller both = open(shared(2));
    Caller waiter = open(exclusive(1).setWaitMs(60_000));
    Caller late = open(exclusive(2).setWaitMs(1));
    pass(100);
    late.refused("waited 1ms");
    assertThat(open(shared(0)).devices()).containsExactly("a/1");
    assertThat(waiter.lease).isNotDone();
    pool.close(both);
    assertThat(waiter.devices()).containsExactly("a/0");
  }

  @Test
  void drainedAndDeadNodesGetNoJobsAndHideNoOthers() {
    new Agent("a", "c");
    Agent dead = new Agent("b", "g");
    new Agent("c", "g");
    Caller early = open(shared(0));
    pool.drain("a").join();
    agents.remove(dead);
    pass(6000);
    assertThat(open(shared(0)).devices()).containsExactly("c/0");
    assertThat(join(client, early).devices()).isEqualTo(early.devices());
    pool.undrain("a").join();
    assertThat(open(shared(0)).devices()).containsExactlyInAnyOrder("a/0", "c/0");
  }

  @Test
  void aJobEndsWhenAllHasHungUpButNotWhileASessionRunsOrALinkIsSilent() {
    Agent agent = new Agent("a", "gg");
    Caller job = open(exclusive(1));
    Caller cutOff = open(exclusive(1));
    agent.state.addSessions(session(job)).addSessions(session(cutOff).setHungUp(true));
    pass(100);
    pool.release(job, Parting.LEFT);
    pool.release(cutOff, Parting.SILENT);
    pass(60_000);
    assertThat(pool.status(admin).getJobsCount()).isEqualTo(2);
    agent.state.setSessions(0, session(job).setHungUp(true));
    pass(Jobs.HUNG_UP_MS + 300);
    assertThat(agent.ended).containsOnly(job.id());
    assertThatThrownBy(() -> agent.admit(job)).hasMessageContaining("ended");
    assertThat(agent.admit(cutOff).getExclusive()).isTrue();
  }

  @Test
  void aJobWhoseLinksAreCutHasTheGracePeriodAndItsDeathIsSeenOnceItIsBack() {
    Agent agent = new Agent("a", "gg");
    Caller idle = open(exclusive(1));
    Caller busy = open(exclusive(1));
    agent.state.addSessions(session(busy).setHungUp(true));
    pass(100);
    pool.release(idle, Parting.CUT_OFF);
    pool.release(busy, Parting.CUT_OFF);
    // Another process of the job says nothing about the one that is cut off.
    pool.release(join(client, busy), Parting.LEFT);
    pass(Jobs.GRACE_MS - 200);
    assertThat(pool.status(admin).getJobsCount()).isEqualTo(2);
    pass(400);
    assertThat(open(exclusive(1)).devices()).isEqualTo(idle.devices());
    assertThat(agent.ended).isEmpty();
    pool.release(reclaim(busy), Parting.LEFT);
    pass(Jobs.HUNG_UP_MS + 200);
    assertThat(agent.ended).containsOnly(busy.id());
  }

  @Test
  void anHeirKeepsAClosedJobAndCanAskForTheSameDevices() {
    new Agent("a", "gg");
    Caller run = open(exclusive(0).addIds("a/1"));
    assertThat(run.devices()).containsExactly("a/1");
    Caller daemon = join(client, run);
    daemon.hasHeirs = true;
    pool.close(run);
    pass(Jobs.GRACE_MS + 200);
    open(shared(1).addIds("a/1")).refused("1 held exclusively");
    pool.release(daemon, Parting.LEFT);
    assertThat(pool.status(admin).getJobsCount()).isZero();
  }

  @Test
  void aRestartKeepsExclusiveLeasesAndALateJobComesBackIfItCan() {
    new Agent("a", "gg");
    Caller kept = open(exclusive(1));
    Caller ousted = open(exclusive(1));
    pool = restart();
    Agent agent = new Agent("a", "gg");
    Caller newcomer = open(shared(1));
    pass(WaitingLine.PATIENCE_MS);
    newcomer.refused("2 held exclusively");
    assertThat(agent.admit(kept).getJob()).isEqualTo(kept.id());
    pass(Jobs.GRACE_MS + 200);
    assertThat(reclaim(kept).devices()).isEqualTo(kept.devices());
    assertThat(open(exclusive(1)).devices()).isEqualTo(ousted.devices());
    assertThatThrownBy(() -> reclaim(ousted)).hasMessageContaining("has ended");
  }

  @Test
  void aLeaseStaysWithItsDeviceWhenTheNodeComesBackWithOthers() {
    new Agent(withIds("x", "y"));
    Caller job = open(exclusive(2));
    agents.clear();
    Agent agent = new Agent(withIds("y", "z"));
    assertThat(rights(agent, join(client, job))).containsExactly("0 x", "1 y");
    assertThat(rights(agent, open(shared(0)))).containsExactly("1 z");
    pool = restart();
    agent = new Agent(withIds("z", "y"));
    assertThat(rights(agent, reclaim(job))).containsExactly("1 y");
  }

  @Test
  void recordsWithoutIdsGetThemFromTheDevicesThatAreStillThere() {
    new Agent("a", "gg");
    Caller job = open(exclusive(2));
    pool = restart();
    Register.Builder upgraded = withIds("x", "y");
    upgraded.getDevicesBuilder(0).setPlatform("another");
    Agent agent = new Agent(upgraded);
    assertThat(rights(agent, reclaim(job))).containsExactly("0 Radeon <b> (once device 0)", "1 y");
    pool = restart();
    agent = new Agent(withIds("y", "x"));
    assertThat(rights(agent, reclaim(job))).containsExactly("1 y");
  }

  @Test
  void aKilledJobStaysDeadOverARestart() {
    new Agent("a", "g");
    Caller job = open(shared(0));
    pool.kill(admin, job.id());
    assertThatThrownBy(() -> reclaim(job)).hasMessageContaining("was killed");
    pool = restart();
    Agent agent = new Agent("a", "g");
    agent.state.addSessions(session(job));
    pass(100);
    assertThat(agent.ended).contains(job.id());
    assertThatThrownBy(() -> agent.admit(job)).hasMessageContaining("has ended");
  }

  @Test
  void aTenantHasItsLimitsAndSeesOnlyItsOwn() throws IOException {
    Agent a = new Agent("a", "gc");
    Agent b = new Agent("b", "g");
    Tenant.Builder lab = Tenant.newBuilder().setName("lab").setDeviceType("gpu");
    lab.setMemoryLimitBytes(GIB).setSessionLimit(3);
    pool.setTenant(SetTenant.newBuilder().setTenant(lab).addAllFields(List.of(2, 7, 8)).build())
        .join();
    TokenInfo token = token("lab", 0);
    Caller other = open(shared(0).setType("cpu"));
    Caller job = open(token, shared(0));
    assertThat(job.devices()).containsExactly("a/0", "b/0");
    assertThat(job.lease.join().getDevices(0).getOverridesList())
        .contains(Samples.number(0x101F, GIB));
    assertThat(a.admit(job).getDevices(0).getMemoryLimitBytes()).isEqualTo(GIB);
    b.state.addSessions(session(job));
    pass(200);
    assertThat(a.admit(job).getSessionLimit()).isEqualTo(3);
    assertThat(a.gate.latest().getSessionsElsewhereMap()).containsEntry("lab", 1);
    assertThat(pool.status(token).toString()).contains(job.id()).doesNotContain(other.id(), "cpu");
    assertThatThrownBy(() -> join(token, other)).hasMessageContaining("no job");
    assertThatThrownBy(() -> pool.kill(token, other.id())).hasMessageContaining("no job");
  }

  @Test
  void revokingOrExpiryEndsThatTokensPartAlone() {
    Agent agent = new Agent("a", "g");
    Caller job = open(shared(0));
    Caller guest = join(token("default", 0), job);
    Caller brief = open(token("default", 5000), shared(0));
    pool.revoke(guest.token().getId()).join();
    assertThatThrownBy(() -> agent.admit(guest)).hasMessageContaining("revoked");
    pass(5100);
    assertThatThrownBy(() -> agent.admit(guest)).hasMessageContaining("revoked");
    assertThatThrownBy(() -> agent.admit(brief)).hasMessageContaining("ended");
    assertThat(agent.admit(job).getJob()).isEqualTo(job.id());
    assertThatThrownBy(() -> pool.revoke(admin.getId())).hasMessageContaining("last admin");
  }

  @Test
  void aTicketExpiresWithItsOwnTokenOrItsOpeners() throws IOException {
    new Agent("a", "gg");
    TokenInfo lasting = token("default", 0);
    TokenInfo brief = token("default", 5000);
    TokenInfo longer = token("default", 9000);
    Caller job = open(longer, shared(1));
    assertThat(expiry(job)).isEqualTo(longer.getExpiresMs());
    assertThat(expiry(join(brief, job))).isEqualTo(brief.getExpiresMs());
    assertThat(expiry(join(lasting, job))).isEqualTo(longer.getExpiresMs());
    assertThat(expiry(open(lasting, shared(1)))).isZero();
    pool = restart();
    assertThat(expiry(reclaim(job))).isEqualTo(longer.getExpiresMs());
  }

  private static long expiry(Caller job) throws IOException {
    return Ticket.parseFrom(job.lease.join().getNodes(0).getTicket()).getExpiresMs();
  }

  @Test
  void aLeaseThatCannotBeStoredIsNotGranted() {
    new Agent("a", "g");
    store.full = true;
    open(exclusive(1)).refused("No space left");
    store.full = false;
    assertThat(open(exclusive(1)).devices()).containsExactly("a/0");
  }

  @Override
  public long nowMs() {
    return now;
  }

  @Override
  public long wallMs() {
    return now + 1;
  }

  private Pool restart() {
    agents.clear();
    Journal journal = new Journal(store, Runnable::run, Runnable::run);
    return new Pool(keys, new Records(store.load()), journal, this, ++term, false);
  }

  private void pass(long millis) {
    for (long end = now + millis; now < end; ) {
      now += Pool.TICK_MS;
      agents.forEach(agent -> pool.heartbeat(agent, agent.node, agent.state.build()));
      pool.tick();
    }
  }

  private TokenInfo first(Role role) {
    return pool.tokens().authenticate(keys.firstToken(role).reveal());
  }

  private TokenInfo token(String tenant, long lifetimeMs) {
    CreateToken.Builder request = CreateToken.newBuilder().setRole(Role.ROLE_CLIENT);
    request.setTenant(tenant).setLifetimeMs(lifetimeMs);
    return pool.tokens().authenticate(pool.tokens().create(request.build()).join().reveal());
  }

  private Caller open(DeviceRequest.Builder request) {
    return open(client, request);
  }

  private Caller open(TokenInfo token, DeviceRequest.Builder request) {
    Caller caller = new Caller(token);
    caller.lease =
        pool.open(caller, OpenJob.newBuilder().setRequest(request).setBootId("boot-home").build());
    return caller;
  }

  private Caller join(TokenInfo token, Caller job) {
    Caller caller = new Caller(token);
    caller.lease = pool.join(caller, job.id());
    return caller;
  }

  private Caller reclaim(Caller job) {
    Caller caller = new Caller(client);
    caller.lease = pool.reclaim(caller, job.lease.join().getClaim());
    return caller;
  }

  private static Register.Builder withIds(String... ids) {
    Register.Builder node = Samples.node("a", "g".repeat(ids.length));
    node.getDevicesBuilderList().forEach(device -> device.setId(ids[device.getIndex()]));
    return node;
  }

  private static List<String> rights(Agent agent, Caller job) {
    return agent.admit(job).getDevicesList().stream()
        .map(r -> r.getIndex() + " " + r.getId())
        .toList();
  }

  private static SessionReport.Builder session(Caller job) {
    return SessionReport.newBuilder()
        .setId(ByteString.copyFromUtf8(job.id()))
        .setJob(job.id())
        .setTokenId(job.token().getId());
  }

  private static final class Caller implements Holder {
    private final TokenInfo token;
    CompletableFuture<Lease> lease = new CompletableFuture<>();

    boolean hasHeirs;

    Caller(TokenInfo token) {
      this.token = token;
    }

    @Override
    public TokenInfo token() {
      return token;
    }

    @Override
    public boolean hasHeirs() {
      return hasHeirs;
    }

    @Override
    public void dismiss() {}

    String id() {
      return lease.join().getJob();
    }

    List<String> devices() {
      assertThat(lease).isDone();
      return lease.join().getDevicesList().stream()
          .map(
              device -> lease.join().getNodes(device.getNode()).getName() + "/" + device.getIndex())
          .toList();
    }

    void refused(String words) {
      assertThat(lease).isCompletedExceptionally();
      assertThatThrownBy(lease::join).hasMessageContaining(words);
    }
  }

  private final class Agent implements AgentLink {
    final TicketGate gate = new TicketGate();
    final Heartbeat.Builder state = Heartbeat.newBuilder();
    final List<String> ended = new ArrayList<>();
    final Node node;

    Agent(String name, String devices) {
      this(Samples.node(name, devices));
    }

    Agent(Register.Builder registration) {
      node = pool.register(this, first(Role.ROLE_AGENT), registration.build());
      agents.add(this);
    }

    Ticket admit(Caller job) {
      byte[] ticket = job.lease.join().getNodes(0).getTicket().toByteArray();
      assertThat(gate.key(ticket)).isEqualTo(job.lease.join().getNodes(0).getKey().toByteArray());
      return gate.admit(ticket);
    }

    @Override
    public void send(ToAgent message) {
      if (message.hasRegistered()) {
        gate.registered(message.getRegistered());
      } else if (message.hasRoll()) {
        gate.roll(message.getRoll());
      } else if (message.hasEndSessions()) {
        gate.end(message.getEndSessions());
        ended.add(message.getEndSessions().getJob());
      }
    }

    @Override
    public void close() {}
  }
}
