package org.clpool.agent.session;

import static org.clpool.proto.Assignment.Swapping.SWAPPING_ALL;
import static org.clpool.proto.Assignment.Swapping.SWAPPING_CARDS;
import static org.clpool.proto.Refusal.Reason.REASON_BUSY;
import static org.clpool.proto.Refusal.Reason.REASON_LEAVING;
import static org.clpool.proto.Refusal.Reason.REASON_UNAVAILABLE;

import com.google.protobuf.ByteString;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.cards.Cards;
import org.clpool.agent.memory.NodeMemory;
import org.clpool.agent.memory.Swapping;
import org.clpool.agent.spawn.Exit;
import org.clpool.agent.spawn.Spares;
import org.clpool.agent.spawn.WorkerProcess;
import org.clpool.agent.turn.Turns;
import org.clpool.proto.Assignment;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.EndSessions;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Identity;
import org.clpool.proto.Macs;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Roll;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Text;
import org.clpool.proto.Ticket;
import org.clpool.proto.TicketGate;
import org.clpool.proto.UsageBook;
import org.clpool.proto.UsageSheet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node's sessions, and the last word on who gets one. All calls come on the agent's thread. */
public final class Sessions {
  /**
   * What the node's operator chose.
   *
   * @param processors the ids of the exported devices that are the host's own cores
   * @param cards the exported devices' files
   */
  public record Rules(
      Offer offer,
      Set<String> processors,
      Cards cards,
      Duration grace,
      int maxSessions,
      Swapping swapping) {}

  private record Applicant(
      Credential credential, String program, CompletableFuture<Session> admitted) {}

  private static final Logger LOG = LoggerFactory.getLogger(Sessions.class);
  private static final int SESSION_ID_BYTES = 16;
  private static final int MAX_PROGRAM_CHARS = 100;
  private static final int MAX_REMEMBERED = 1024;
  private static final int MAX_APPLICANTS = 256;

  /** The broker gives a device away before its last session here has ended. */
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  private static final Duration SEAT_PERIOD = Duration.ofMillis(250);
  private static final Duration PARKING_PERIOD = Duration.ofSeconds(1);

  private final Rules rules;
  private final TicketGate gate;
  private final Spares spares;
  private final Session.Context context;
  private final MemoryLedger memory = new MemoryLedger();
  private final Map<ByteString, Session> running = new LinkedHashMap<>();
  private final Map<ByteString, String> epitaphs = new LinkedHashMap<>();
  private final Deque<SessionReport> unreported = new ArrayDeque<>();
  private final List<Applicant> applicants = new ArrayList<>();
  private final CompletableFuture<Void> drained = new CompletableFuture<>();
  private final Loans loans;
  private final SeatRequests seats;
  private final UsageBook usage;
  private boolean leaving;
  private boolean parking;

  /**
   * @param changed is told when the broker should have a heartbeat at once
   */
  public Sessions(
      Rules rules,
      TicketGate gate,
      Spares spares,
      PeerDialer peers,
      UsageBook usage,
      EventLoop loop,
      Runnable changed) {
    this.rules = rules;
    this.gate = gate;
    this.seats = new SeatRequests(changed, System::nanoTime);
    this.spares = spares;
    this.usage = usage;
    this.loans = new Loans(gate, running.values());
    NodeMemory cards =
        new NodeMemory(
            rules.offer().memoryBytes(),
            rules.swapping(),
            gate::share,
            System::nanoTime,
            tick -> {
              var unused = loop.schedule(tick, NodeMemory.TICK_MILLIS, TimeUnit.MILLISECONDS);
            });
    Turns turns = new Turns(rules.processors()::contains, gate::share, loop);
    this.context = new Session.Context(loop, peers, rules.offer(), gate, turns, cards, changed);
  }

  /** The node's state. Each ended session is in one heartbeat. */
  public Heartbeat heartbeat() {
    Heartbeat.Builder heartbeat =
        Heartbeat.newBuilder()
            .setLeaving(leaving)
            .addAllRoom(context.cards().obtainable())
            .addAllUnallocated(context.cards().unallocated())
            .setRosterSerial(gate.rosterSerial())
            .addAllSeats(seats.open())
            .addAllEnded(unreported);
    unreported.clear();
    running.values().forEach(session -> heartbeat.addSessions(session.report()));
    heartbeat.getSessionsList().forEach(usage::note);
    if (leaving && running.isEmpty()) {
      usage.close();
    }
    return heartbeat.addAllUsage(usage.forHeartbeat()).build();
  }

  /** The usage until now that the broker may not have stored. */
  public List<UsageSheet> unsentUsage() {
    running.values().forEach(session -> usage.note(session.report()));
    return usage.sheets();
  }

  /** Acts on a Roll that the gate has been given. */
  public void rolled(Roll roll) {
    seats.rolled(roll);
    usage.rolled(roll);
    context.turns().reshare();
    if (roll.getRoster().getMovedCount() > 0) {
      running.values().forEach(Session::follow);
      context.changed().run();
    }
    loans.review(TimeUnit.NANOSECONDS.toMillis(System.nanoTime()));
    applicants.removeIf(applicant -> decide(applicant, true));
  }

  public void end(EndSessions order) {
    for (Session session : running.values()) {
      Ticket ticket = session.credential().ticket();
      if (ticket.getJob().equals(order.getJob())
          && (order.getTokenId().isEmpty() || order.getTokenId().equals(ticket.getTokenId()))) {
        session.end(order.getReason());
      }
    }
  }

  public void endAll(String reason) {
    running.values().forEach(session -> session.end(reason));
  }

  /** Takes no new job from now on. The result completes when no session is left. */
  public CompletableFuture<Void> drain() {
    leaving = true;
    spares.close();
    afterChange();
    return drained;
  }

  /** Starts no session from now on, and keeps telling those that run to leave or to park. */
  public void park() {
    if (!running.isEmpty()) {
      if (!parking) {
        LOG.info("asking {} to park", Text.count(running.size(), "session"));
      }
      running.values().forEach(Session::park);
      var unused =
          context.loop().schedule(this::park, PARKING_PERIOD.toMillis(), TimeUnit.MILLISECONDS);
    }
    parking = true;
  }

  /** Starts a session, or fails with a RefusedException. Cancel it if the caller goes away. */
  CompletableFuture<Session> admit(Credential credential, String program) {
    Applicant applicant =
        new Applicant(
            credential, Text.harmless(program, MAX_PROGRAM_CHARS), new CompletableFuture<>());
    if (!decide(applicant, applicants.size() < MAX_APPLICANTS)) {
      applicants.add(applicant);
      refuseAfter(applicant, PATIENCE);
    }
    return applicant.admitted();
  }

  /** One that lacks only its seat waits on, until the broker has answered or fallen silent. */
  private void refuseAfter(Applicant applicant, Duration wait) {
    Runnable lastTry =
        () -> {
          if (applicants.remove(applicant) && !decide(applicant, false)) {
            applicants.add(applicant);
            refuseAfter(applicant, SEAT_PERIOD);
          }
        };
    var unused = context.loop().schedule(lastTry, wait.toMillis(), TimeUnit.MILLISECONDS);
  }

  @Nullable Session find(ByteString id) {
    return running.get(id);
  }

  /** Why a session that is not running cannot be resumed. */
  String epitaph(ByteString id) {
    return epitaphs.getOrDefault(
        id, "its worker is gone; the node's agent may have been restarted");
  }

  /** Returns false if the applicant is to wait. */
  private boolean decide(Applicant applicant, boolean mayWait) {
    if (applicant.admitted().isDone()) {
      seats.withdraw(applicant);
      return true;
    }
    try {
      // Asked each time, as the job may have ended during the wait.
      Ticket ticket =
          rules.offer().identify(gate.admit(applicant.credential().serialized().toByteArray()));
      List<Ticket> others = running.values().stream().map(s -> s.credential().ticket()).toList();
      requireOpen(ticket, others);
      int allowed = new SessionLimit(ticket, gate.latest()).allowed();
      Optional<String> obstacle =
          Occupancy.obstacle(
              ticket, others, allowed, rules.maxSessions(), System.currentTimeMillis());
      if (obstacle.isEmpty()) {
        if (!seats.permits(applicant, ticket)) {
          return false;
        }
        applicant.admitted().complete(start(applicant, ticket));
      } else if (mayWait) {
        // A seat that it cannot use is left to other nodes.
        seats.withdraw(applicant);
        return false;
      } else {
        throw new RefusedException(REASON_BUSY, obstacle.get());
      }
    } catch (RefusedException e) {
      applicant.admitted().completeExceptionally(e);
    }
    seats.withdraw(applicant);
    return true;
  }

  private void requireOpen(Ticket ticket, List<Ticket> others) {
    if (parking
        || (leaving
            && others.stream().noneMatch(other -> other.getJob().equals(ticket.getJob())))) {
      throw new RefusedException(REASON_LEAVING, "the node is shutting down");
    }
  }

  private Session start(Applicant applicant, Ticket ticket) {
    Credential credential =
        new Credential(ticket, applicant.credential().serialized(), applicant.credential().key());
    List<Integer> permitted = rules.offer().permittedBy(ticket);
    Spares.Spare spare;
    try {
      spare = spares.take(ticket.getTenant(), rules.cards().filesOf(permitted));
    } catch (IOException e) {
      throw new RefusedException(REASON_UNAVAILABLE, "cannot start a worker: " + e.getMessage());
    }
    WorkerProcess worker = spare.process();
    if (ticket.getDevicesList().stream().allMatch(d -> rules.processors().contains(d.getId()))) {
      worker.promoteAsBatch();
    }
    boolean wasWarm = worker.isWarm();
    Identity identity = spare.identity().join();
    ByteString id = ByteString.copyFrom(Macs.random(SESSION_ID_BYTES));
    Session session =
        new Session(
            id,
            credential,
            ByteString.copyFrom(identity.fingerprint()),
            worker,
            memory.open(ticket.getTenant(), ticket.getDevicesList()),
            SessionReport.newBuilder()
                .setId(ByteString.copyFrom(Macs.sha256(id.toByteArray()), 0, Long.BYTES))
                .setJob(ticket.getJob())
                .setTenant(ticket.getTenant())
                .setTokenId(ticket.getTokenId())
                .addAllDevices(ticket.getDevicesList().stream().map(DeviceRight::getId).toList())
                .setProgram(applicant.program()),
            context);
    running.put(id, session);
    loans.started(session);
    session.start(assignment(id, credential, identity));
    var unused = worker.exit().thenAcceptAsync(e -> remove(session, worker, e), context.loop());
    LOG.info(
        "session {} started: job {}, tenant {}, program {}, {} worker",
        name(session),
        Text.harmless(ticket.getJob()),
        Text.harmless(ticket.getTenant()),
        applicant.program(),
        wasWarm ? "warm" : "cold");
    context.changed().run();
    return session;
  }

  private Assignment assignment(ByteString id, Credential credential, Identity identity) {
    Ticket ticket = credential.ticket();
    byte[] secret = Macs.sessionSecret(credential.key().toByteArray(), id.toByteArray());
    return Assignment.newBuilder()
        .setSessionId(id)
        .setSecret(ByteString.copyFrom(secret))
        .setPrivateKey(ByteString.copyFrom(identity.privateKeyDer()))
        .setCertificate(ByteString.copyFrom(identity.certificateDer()))
        .addAllDevices(ticket.getDevicesList())
        .setSwapping(rules.swapping().forced() ? SWAPPING_ALL : SWAPPING_CARDS)
        .setGraceMs(rules.grace().toMillis())
        .setKernelTimeLimitMs(ticket.getKernelTimeLimitMs())
        .setEncryptPeers(!ticket.getPlainDataLinks())
        .build();
  }

  private void remove(Session session, WorkerProcess worker, Exit exit) {
    String reason = session.exited(exit);
    running.remove(session.id());
    epitaphs.put(session.id(), reason);
    if (epitaphs.size() > MAX_REMEMBERED) {
      epitaphs.remove(epitaphs.keySet().iterator().next());
    }
    if (unreported.size() == MAX_REMEMBERED) {
      unreported.removeFirst();
    }
    unreported.add(session.report());
    usage.noteEnd(unreported.getLast());
    LOG.info(
        "session {} (worker {}) ended: {}", name(session), worker.pid(), Text.harmless(reason));
    spares.ended(session.credential().ticket().getTenant(), worker);
    afterChange();
  }

  private void afterChange() {
    applicants.removeIf(applicant -> decide(applicant, true));
    context.changed().run();
    if (leaving && running.isEmpty()) {
      drained.complete(null);
    }
  }

  private static String name(Session session) {
    return HexFormat.of().formatHex(session.report().getId().toByteArray());
  }
}
