package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tenants;
import org.clpool.broker.access.Tokens;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.Drain;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Register;
import org.clpool.proto.Registered;
import org.clpool.proto.Roll;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Text;
import org.clpool.proto.ToAgent;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Nodes that join, report and leave. */
final class Agents {
  static final long HEARTBEAT_MS = 1_000;

  private static final Logger LOG = LoggerFactory.getLogger(Agents.class);
  private static final long DOWN_KEPT_MS = 24 * 3600_000L;

  private final Seats seats;
  private final Catalogue catalogue;
  private final Jobs jobs;
  private final WaitingLine line;
  private final Leases leases;
  private final Tenants tenants;
  private final Tokens tokens;
  private final Clock clock;

  Agents(
      Catalogue catalogue,
      Jobs jobs,
      WaitingLine line,
      Leases leases,
      Tenants tenants,
      Tokens tokens,
      Clock clock) {
    this.catalogue = catalogue;
    this.jobs = jobs;
    this.line = line;
    this.leases = leases;
    this.tenants = tenants;
    this.tokens = tokens;
    this.clock = clock;
    seats = new Seats(jobs, line, tenants, clock);
  }

  Node register(AgentLink link, String tokenId, Register registration) {
    check(registration);
    Node known = catalogue.find(registration.getName());
    if (known != null) {
      makeWay(known, tokenId, registration);
    }
    boolean lackedIds =
        known != null && known.devices.values().stream().anyMatch(d -> d.id.isEmpty());
    Node node = catalogue.register(registration, tokenId);
    if (lackedIds) {
      node.jobs.forEach(jobs::saveLater);
    }
    node.link = link;
    node.instance = registration.getInstance();
    node.heardAtMs = clock.nowMs();
    node.upSinceMs = clock.nowMs();
    node.seatsGranted = Set.of();
    node.rosterChanged = true;
    node.peers = null;
    node.leaving = false;
    LOG.info(
        "node {} is up at {} with {}, token {}",
        node.name,
        registration.getAddress(),
        Text.count(node.devices.size(), "device"),
        tokenId);
    registration
        .getWarningsList()
        .forEach(warning -> LOG.warn("node {}: {}", node.name, Text.harmless(warning, 500)));
    // Orders must follow Registered, whose roster must hold the jobs that the sessions revive.
    registration.getState().getSessionsList().forEach(session -> revive(node, session.getJob()));
    node.send(
        ToAgent.newBuilder()
            .setRegistered(
                Registered.newBuilder()
                    .setNodeKey(ByteString.copyFrom(node.key))
                    .setHeartbeatMs(HEARTBEAT_MS)
                    .setRoll(roll(node))
                    .setDrained(node.drained)));
    hear(node, registration.getState());
    line.changed();
    return node;
  }

  void heartbeat(Node node, Heartbeat heartbeat) {
    node.heardAtMs = clock.nowMs();
    hear(node, heartbeat);
    update(node);
  }

  /** Sends a Roll. */
  void update(Node node) {
    if (node.isUp()) {
      node.send(ToAgent.newBuilder().setRoll(roll(node)));
    }
  }

  /** Tells the nodes of these tenants' jobs of their shares. */
  void tenantsChanged(Predicate<String> changed) {
    for (Node node : catalogue.nodes()) {
      if (node.jobs.stream().anyMatch(job -> changed.test(job.about.getTenant()))) {
        node.rosterChanged = true;
        update(node);
      }
    }
  }

  /** Tells a new job's nodes of any that joined since their last heartbeat. */
  void introduce(Job job) {
    for (Node node : job.devicesByNode.keySet()) {
      if (job.devicesByNode.size() > 1 && lacksPeers(node)) {
        update(node);
      }
    }
  }

  void lost(Node node, String why) {
    AgentLink link = node.link;
    if (link != null) {
      node.link = null;
      link.close();
      line.changed();
      if (node.exited) {
        LOG.info("node {} has left", node.name);
      } else {
        setStopping(node, 0);
        LOG.warn("node {} is down: {}", node.name, why);
      }
    }
  }

  CompletableFuture<Void> drain(Node node, boolean drained) {
    node.drained = drained;
    node.send(ToAgent.newBuilder().setDrain(Drain.newBuilder().setDrained(drained)));
    line.changed();
    return catalogue.save(node);
  }

  void forget(Node node) {
    if (node.isUp()
        || node.jobs.stream().anyMatch(j -> j.move != null || !j.leasedOn(node).isEmpty())) {
      throw Refusals.busy(
          "node "
              + node.name
              + (node.isUp()
                  ? " is up; stop its agent first"
                  : " is in the lease of a running job; see `clpool status`"));
    }
    absorb(node, Heartbeat.getDefaultInstance());
    for (Job job : List.copyOf(node.jobs)) {
      job.formerDevices().stream()
          .filter(d -> d.node.equals(node))
          .forEach(d -> jobs.giveUp(job, d));
    }
    catalogue.forget(node);
    line.changed();
  }

  /** Time in which this broker did not run is no silence of its nodes. */
  void excuse(long pauseMs) {
    catalogue.nodes().forEach(node -> node.heardAtMs += pauseMs);
  }

  void tick() {
    for (Node node : List.copyOf(catalogue.nodes())) {
      long silenceMs = clock.nowMs() - node.heardAtMs;
      if (node.isUp()) {
        if (silenceMs > Node.SILENCE_MS) {
          lost(node, "it has been silent for " + Text.duration(silenceMs));
        }
      } else if (silenceMs > Jobs.GRACE_MS
          && !(node.sessions.isEmpty() && node.seatsGranted.isEmpty())) {
        node.jobs.stream()
            .filter(job -> job.sessions.containsKey(node))
            .forEach(job -> job.silent = true);
        absorb(node, Heartbeat.getDefaultInstance());
      } else if (silenceMs > DOWN_KEPT_MS && node.jobs.isEmpty() && !node.drained) {
        forget(node);
      }
    }
  }

  private static void check(Register registration) {
    Refusals.checkName("node", registration.getName());
    if (registration.getInstance().isEmpty()) {
      throw Refusals.badRequest("the registration names no instance");
    }
    List<ProbedDevice> devices = registration.getDevicesList();
    if (devices.stream().map(ProbedDevice::getIndex).filter(i -> i >= 0).distinct().count()
        != devices.size()) {
      throw Refusals.badRequest("each device of a node needs an index of its own");
    }
    List<String> ids =
        devices.stream().map(ProbedDevice::getId).filter(id -> !id.isEmpty()).toList();
    if (Set.copyOf(ids).size() != ids.size()) {
      throw Refusals.badRequest("each device of a node needs an id of its own");
    }
  }

  private void makeWay(Node known, String tokenId, Register registration) {
    if (known.isUp() && !known.instance.equals(registration.getInstance())) {
      throw Refusals.busy(
          "another agent, at "
              + known.registration.getAddress()
              + ", is named "
              + known.name
              + ". Stop it, or give this one its own --name");
    }
    if (!known.tokenId.equals(tokenId) && !known.jobs.isEmpty() && tokens.isValid(known.tokenId)) {
      throw Refusals.busy(
          "node "
              + known.name
              + " has running jobs from when it had another token. Wait for them, or revoke token "
              + known.tokenId);
    }
    lost(known, "it has called again");
  }

  private void hear(Node node, Heartbeat heartbeat) {
    node.rosterSerial = heartbeat.getRosterSerial();
    node.exited = heartbeat.getLast();
    if (!heartbeat.getLeaving()) {
      setStopping(node, 0);
    } else if (!node.leaving || node.exited) {
      // Stored from the first word, as the broker may be stopped too before the last.
      setStopping(node, clock.wallMs());
    }
    absorb(node, heartbeat);
    node.devices.values().forEach(device -> measure(device, heartbeat));
  }

  private void measure(Device device, Heartbeat heartbeat) {
    long room = told(device, heartbeat.getRoomList(), Long.MAX_VALUE);
    long unallocated = told(device, heartbeat.getUnallocatedList(), room);
    if (room != device.roomBytes || unallocated != device.unallocatedBytes) {
      device.roomBytes = room;
      device.unallocatedBytes = unallocated;
      line.roomChanged();
    }
  }

  private static long told(Device device, List<DeviceMemory> figures, long otherwise) {
    return figures.stream()
        .filter(figure -> figure.getDevice() == device.index && figure.getBytes() >= 0)
        .mapToLong(DeviceMemory::getBytes)
        .findFirst()
        .orElse(otherwise);
  }

  private void setStopping(Node node, long wallMs) {
    if (node.stoppingWallMs != wallMs) {
      node.stoppingWallMs = wallMs;
      catalogue.saveLater(node);
    }
  }

  private void absorb(Node node, Heartbeat heartbeat) {
    if (node.leaving != heartbeat.getLeaving()) {
      node.leaving = heartbeat.getLeaving();
      line.changed();
    }
    Map<String, Job> here = new HashMap<>();
    if (!node.sessions.isEmpty() || heartbeat.getEndedCount() + heartbeat.getSessionsCount() > 0) {
      node.jobs.forEach(job -> here.put(job.id(), job));
    }
    account(node, heartbeat, here);
    Map<Job, List<SessionReport>> byJob = new LinkedHashMap<>();
    for (Job job : here.values()) {
      if (job.sessions.containsKey(node)) {
        byJob.put(job, new ArrayList<>());
      }
    }
    Map<String, Integer> byTenant = new HashMap<>();
    for (SessionReport session : heartbeat.getSessionsList()) {
      Job job = revive(node, session.getJob());
      if (job == null) {
        Jobs.order(node, session.getJob(), "", "the session's job has ended");
      } else if (!tokens.isValid(session.getTokenId())) {
        Jobs.order(
            node, job.id(), session.getTokenId(), "the session's token was revoked or has expired");
      } else {
        byJob.computeIfAbsent(job, j -> new ArrayList<>()).add(session);
        byTenant.merge(job.about.getTenant(), 1, Integer::sum);
      }
    }
    seats.hear(node, byTenant, heartbeat.getSeatsList());
    node.sessions = heartbeat.getSessionsList();
    byJob.forEach((job, sessions) -> jobs.report(job, node, sessions));
  }

  /** Counts each session that is gone once: as it was reported at its end, else as last seen. */
  private static void account(Node node, Heartbeat heartbeat, Map<String, Job> here) {
    Map<ByteString, SessionReport> gone = new HashMap<>();
    node.sessions.forEach(session -> gone.put(session.getId(), session));
    heartbeat.getEndedList().forEach(session -> gone.put(session.getId(), session));
    heartbeat.getSessionsList().forEach(session -> gone.remove(session.getId()));
    for (SessionReport session : gone.values()) {
      node.traffic.add(session.getUsage());
      Job job = here.get(session.getJob());
      if (job != null) {
        job.traffic.add(session.getUsage());
      }
      LOG.info(
          "job {}: session of '{}' on node {} ended: token {}, {} launches, {} in, {} out",
          Text.harmless(session.getJob(), 40),
          Text.harmless(session.getProgram(), 200),
          node.name,
          Text.harmless(session.getTokenId(), 40),
          session.getUsage().getLaunches(),
          Text.size(session.getUsage().getReceivedBytes()),
          Text.size(session.getUsage().getSentBytes()));
    }
  }

  /** The job of a session on this node, if it runs or can again. */
  private @Nullable Job revive(Node node, String id) {
    Job job = jobs.revive(id, j -> j.devicesByNode.containsKey(node) && tokens.isValid(j.opener()));
    return job != null && job.devicesByNode.containsKey(node) ? job : null;
  }

  private boolean lacksPeers(Node node) {
    return node.peers == null || !node.peers.equals(catalogue.peers());
  }

  private Roll roll(Node node) {
    Roll.Builder roll =
        Roll.newBuilder().setWallMs(clock.wallMs()).addAllUsageStored(node.usageStored);
    node.usageStored.clear();
    if (node.rosterChanged) {
      node.rosterChanged = false;
      roll.setRoster(leases.roster(node, tenants));
    }
    if (lacksPeers(node)) {
      roll.setPeers(catalogue.peers());
    }
    node.peers = catalogue.peers();
    seats.tell(node, roll);
    return roll.build();
  }
}
