package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.MemoryStore;
import org.clpool.broker.Samples;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.CreateToken;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.DeviceTime;
import org.clpool.proto.FindDevices;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Lease;
import org.clpool.proto.LeasedDevice;
import org.clpool.proto.MoveJob;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.OpenJob;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.SessionReport;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Tenant;
import org.clpool.proto.Ticket;
import org.clpool.proto.TicketGate;
import org.clpool.proto.ToAgent;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UsageBook;
import org.jspecify.annotations.Nullable;

/** A pool whose agents and programs follow the protocol for moves, with no socket and no thread. */
final class Simulation implements Clock {
  final MemoryStore store = new MemoryStore();
  private final PoolKeys keys = PoolKeys.open(store, 1);
  final Map<String, Agent> agents = new TreeMap<>();
  private final List<Program> programs = new ArrayList<>();

  /** How long the devices have really worked for each tenant. */
  final Map<String, Long> workedNs = new TreeMap<>();

  private long now;
  private int term;
  private int sessionsStarted;
  Pool pool = newPool();
  final TokenInfo admin = first(Role.ROLE_ADMIN);
  final TokenInfo client = first(Role.ROLE_CLIENT);

  Simulation() throws IOException {}

  @Override
  public long nowMs() {
    return now;
  }

  @Override
  public long wallMs() {
    return 1_700_000_000_000L + now;
  }

  /** See {@link Samples#node}. */
  Agent agent(String name, String devices) {
    return agent(Samples.node(name, devices));
  }

  Agent agent(Register.Builder registration) {
    registration.getDevicesBuilderList().forEach(device -> device.setId("id" + device.getIndex()));
    Agent agent = new Agent(registration);
    agents.put(registration.getName(), agent);
    agent.connect();
    return agent;
  }

  /** Opens a job, and puts bytes on those of its slots. */
  Program start(DeviceRequest.Builder request, int... slots) {
    return start(client, request, slots);
  }

  Program start(TokenInfo token, DeviceRequest.Builder request, int... slots) {
    Program program = new Program(token, request);
    programs.add(program);
    for (int slot : slots) {
      program.bind(slot, program.opened);
    }
    pass(Pool.TICK_MS);
    return program;
  }

  TokenInfo tokenOf(String tenant) {
    CreateToken create =
        CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant(tenant).build();
    return pool.tokens().authenticate(pool.tokens().create(create).join().reveal());
  }

  /** Changes one field of the tenant "default". */
  void limit(Tenant.Builder tenant, int field) {
    pool.setTenant(
            SetTenant.newBuilder().setTenant(tenant.setName("default")).addFields(field).build())
        .join();
  }

  /** Time in which nothing runs. */
  void skip(long millis) {
    now += millis;
  }

  void restartBroker() {
    pool = newPool();
    agents.values().stream().filter(agent -> agent.alive).forEach(Agent::connect);
    programs.forEach(program -> pool.reclaim(program, program.opened.getClaim()).join());
  }

  void pass(long millis) {
    for (long end = now + millis; now < end; ) {
      now += Pool.TICK_MS;
      agents.values().forEach(Agent::work);
      pool.tick();
    }
  }

  <T> T await(CompletableFuture<T> result) {
    for (long end = now + 4 * Move.TIMEOUT_MS; !result.isDone() && now < end; ) {
      pass(Pool.TICK_MS);
    }
    return Objects.requireNonNull(result.getNow(null), "it never ended");
  }

  /** The devices that some job holds. */
  List<String> held() {
    return pool.status(admin).getDevicesList().stream()
        .filter(device -> device.getJobs() > 0)
        .map(device -> device.getNode() + "/" + device.getIndex())
        .toList();
  }

  private Pool newPool() {
    Journal journal = new Journal(store, Runnable::run, Runnable::run);
    return new Pool(keys, new Records(store.load()), journal, this, ++term, false);
  }

  private TokenInfo first(Role role) {
    return pool.tokens().authenticate(keys.firstToken(role).reveal());
  }

  private final class Session {
    final Program program;
    final Ticket ticket;
    final SessionReport.Builder report;
    final Map<Integer, DeviceTime.Builder> time = new TreeMap<>();

    Session(Program program, Ticket ticket) {
      this.program = program;
      this.ticket = ticket;
      report =
          SessionReport.newBuilder()
              .setId(ByteString.copyFromUtf8("session " + ++sessionsStarted))
              .setJob(ticket.getJob())
              .setTenant(ticket.getTenant())
              .setTokenId(ticket.getTokenId())
              .setEdition(ticket.getEdition())
              .addAllDevices(ticket.getDevicesList().stream().map(DeviceRight::getId).toList());
    }
  }

  private record Place(Session session, int index) {
    @Override
    public String toString() {
      return session.ticket.getNode() + "/" + index;
    }
  }

  /** A job of one process, which does as the shim does. */
  final class Program implements Holder {
    final Lease opened;
    private final Map<Integer, Place> places = new TreeMap<>();

    /** The nodes on which it finds no room. */
    final Set<String> full = new TreeSet<>();

    boolean pinned;
    boolean frozen;

    /** It has work for each device on which it has bytes. */
    boolean working;

    private final TokenInfo token;

    Program(TokenInfo token, DeviceRequest.Builder request) {
      this.token = token;
      opened = await(pool.open(this, OpenJob.newBuilder().setRequest(request).build()));
    }

    @Override
    public TokenInfo token() {
      return token;
    }

    /** Its sessions end by themselves, and then its job. */
    void exit() {
      places.clear();
      programs.remove(this);
      pool.close(this);
    }

    @Override
    public void dismiss() {}

    CompletableFuture<MoveStatus> move(String to) {
      return pool.move(admin, MoveJob.newBuilder().setJob(opened.getJob()).setTo(to).build());
    }

    Lease find(Integer... unreachable) {
      FindDevices.Builder request = FindDevices.newBuilder().setClaim(opened.getClaim());
      return pool.find(token, request.addAllUnreachable(List.of(unreachable)).build()).join();
    }

    /** Where the lease has its slots. */
    List<String> leased() {
      Lease lease = find();
      return lease.getDevicesList().stream().map(device -> name(lease, device)).toList();
    }

    /** Where its bytes are, by slot. */
    Map<Integer, String> bytes() {
      Map<Integer, String> bytes = new TreeMap<>();
      places.forEach((slot, place) -> bytes.put(slot, place.toString()));
      return bytes;
    }

    void bind(int slot, Lease lease) {
      LeasedDevice device = slotOf(lease, slot);
      var node = lease.getNodes(device.getNode());
      Agent agent = Objects.requireNonNull(agents.get(node.getName()));
      Session session =
          agent.sessions.stream()
              .filter(s -> s.program.equals(this))
              .filter(
                  s ->
                      s.ticket.getDevicesList().stream()
                          .anyMatch(r -> r.getIndex() == device.getIndex()))
              .findFirst()
              .orElseGet(() -> agent.admit(this, node.getTicket()));
      places.put(slot, new Place(session, device.getIndex()));
    }

    /** Returns the objection. */
    private String leave(Session session) {
      Lease lease = find();
      String objection = "";
      for (Map.Entry<Integer, Place> entry : new TreeMap<>(places).entrySet()) {
        LeasedDevice device = slotOf(lease, entry.getKey());
        String node = lease.getNodes(device.getNode()).getName();
        if (!entry.getValue().session().equals(session)
            || name(lease, device).equals(entry.getValue().toString())) {
          continue;
        }
        if (pinned) {
          objection = "it has variables";
        } else if (full.contains(node) || !Objects.requireNonNull(agents.get(node)).alive) {
          objection = "no room on " + node;
        } else {
          try {
            bind(entry.getKey(), lease);
          } catch (RefusedException e) {
            objection = String.valueOf(e.getMessage());
          }
        }
      }
      return objection;
    }

    private static LeasedDevice slotOf(Lease lease, int slot) {
      return lease.getDevicesList().stream()
          .filter(device -> device.getSlot() == slot)
          .findFirst()
          .orElseThrow(() -> Refusals.notFound("the job no longer has this device"));
    }

    private static String name(Lease lease, LeasedDevice device) {
      return lease.getNodes(device.getNode()).getName() + "/" + device.getIndex();
    }
  }

  final class Agent implements AgentLink {
    final TicketGate gate = new TicketGate();
    final List<MoveStatus> told = new ArrayList<>();
    final List<String> endedJobs = new ArrayList<>();
    private final Register.Builder registration;
    private final List<Session> sessions = new ArrayList<>();
    private final List<SessionReport> ended = new ArrayList<>();
    private UsageBook usage = new UsageBook(List.of(), Simulation.this::nowMs);
    private @Nullable Node node;
    boolean alive = true;
    boolean leaving;

    /** What its heartbeats say besides. */
    final Heartbeat.Builder extras = Heartbeat.newBuilder();

    Agent(Register.Builder registration) {
      this.registration = registration;
    }

    int sessions() {
      return sessions.size();
    }

    void connect() {
      alive = true;
      node = pool.register(this, first(Role.ROLE_AGENT), registration.setState(state()).build());
    }

    /** Its link to the broker is lost, and its sessions go on. */
    void cutOff() {
      alive = false;
      pool.disconnected(this, Objects.requireNonNull(node));
    }

    /** Stops and starts again with no word to the broker, and with its file. */
    void restart() {
      cutOff();
      List.copyOf(sessions).forEach(this::end);
      ended.clear();
      usage = new UsageBook(usage.sheets(), Simulation.this::nowMs);
      connect();
    }

    /** Its time to drain is up. */
    void endSessions() {
      sessions.forEach(session -> session.report.setCutOff("the node was shut down"));
      List.copyOf(sessions).forEach(this::end);
    }

    void exit() {
      sessions.clear();
      pool.heartbeat(
          this, Objects.requireNonNull(node), state().setLeaving(true).setLast(true).build());
      cutOff();
    }

    @Override
    public void send(ToAgent message) {
      switch (message.getKindCase()) {
        case REGISTERED -> {
          gate.registered(message.getRegistered());
          usage.rolled(message.getRegistered().getRoll());
        }
        case ROLL -> {
          gate.roll(message.getRoll());
          usage.rolled(message.getRoll());
        }
        case MOVED -> told.add(message.getMoved());
        case END_SESSIONS -> endedJobs.add(message.getEndSessions().getJob());
        default -> {}
      }
    }

    @Override
    public void close() {}

    private Session admit(Program program, ByteString ticket) {
      Session session = new Session(program, gate.admit(ticket.toByteArray()));
      sessions.add(session);
      return session;
    }

    int unsentSheets() {
      return usage.sheets().size();
    }

    private void end(Session session) {
      sessions.remove(session);
      session.program.places.values().removeIf(place -> place.session().equals(session));
      ended.add(session.report.build());
      usage.noteEnd(session.report.build());
    }

    /** Divides a tick of each device evenly among those that want it. */
    private void takeTurns() {
      Map<Integer, List<Session>> wanting = new TreeMap<>();
      for (Session session : sessions) {
        session.program.places.values().stream()
            .filter(place -> place.session().equals(session) && session.program.working)
            .forEach(p -> wanting.computeIfAbsent(p.index(), i -> new ArrayList<>()).add(session));
      }
      long tickNs = Pool.TICK_MS * 1_000_000;
      wanting.forEach(
          (index, all) -> {
            long busyNs = tickNs / all.size();
            for (Session session : all) {
              var time = session.time.computeIfAbsent(index, DeviceTime.newBuilder()::setDevice);
              time.setBusyNs(time.getBusyNs() + busyNs)
                  .setWaitingNs(time.getWaitingNs() + tickNs - busyNs);
              session.report.clearTime();
              session.time.values().forEach(session.report::addTime);
              workedNs.merge(session.ticket.getTenant(), busyNs, Long::sum);
              usage.note(session.report.build());
            }
          });
    }

    private void work() {
      takeTurns();
      if (!alive) {
        return;
      }
      for (Session session : List.copyOf(sessions)) {
        long edition = gate.edition(session.ticket.getJob());
        if (edition > session.report.getEdition() && !session.program.frozen) {
          session.report.setObjection(session.program.leave(session)).setEdition(edition);
        } else if (session.program.places.values().stream()
            .noneMatch(p -> p.session().equals(session))) {
          end(session);
        }
      }
      pool.heartbeat(this, Objects.requireNonNull(node), state().build());
    }

    private Heartbeat.Builder state() {
      Heartbeat.Builder state =
          extras.clone().setLeaving(leaving).setRosterSerial(gate.rosterSerial());
      for (Session session : sessions) {
        session.report.clearUsage();
        session.program.places.values().stream()
            .filter(place -> place.session().equals(session))
            .forEach(
                p ->
                    session
                        .report
                        .getUsageBuilder()
                        .addMemoryBuilder()
                        .setDevice(p.index())
                        .setBytes(1));
        state.addSessions(session.report);
      }
      state.addAllEnded(ended).addAllUsage(usage.forHeartbeat());
      ended.clear();
      return state;
    }
  }
}
