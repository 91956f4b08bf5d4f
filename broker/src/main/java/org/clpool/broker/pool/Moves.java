package org.clpool.broker.pool;

import static org.clpool.proto.MoveStatus.State.STATE_DONE;
import static org.clpool.proto.MoveStatus.State.STATE_FAILED;
import static org.clpool.proto.MoveStatus.State.STATE_UNDER_WAY;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.MoveText;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Text;
import org.clpool.proto.ToAgent;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves running jobs.
 *
 * <p>The broker only changes the lease, and gives it a new edition. Rosters carry that to the
 * agents, each of which asks its sessions to follow, and heartbeats carry the answers back. Both
 * state facts and not events, so a lost link or a restart loses neither. An objection puts the
 * lease back, as one more edition.
 */
final class Moves {
  /** How long a failed move waits for them to come back. */
  static final long RETURN_MS = 30_000;

  /** How long a device is no refuge for a job that has failed to move there. */
  static final long AVOIDED_MS = 60_000;

  private static final Logger LOG = LoggerFactory.getLogger(Moves.class);
  private static final long DISMISSAL_MS = 3_000;
  private static final int ATTEMPTS = 3;

  /**
   * What was asked for.
   *
   * @param leaves picks the slots, by their devices
   * @param nodes the possible destinations
   * @param queues whether jobs that wait for devices go first
   */
  private record Wish(
      Job job, String cause, Predicate<Device> leaves, Collection<Node> nodes, boolean queues) {}

  private final MoveLog log = new MoveLog();
  private final Set<Move> underWay = new LinkedHashSet<>();

  /** The jobs that still hold a device on which they have no slot. */
  private final Set<Job> straddling = new LinkedHashSet<>();

  private final Catalogue catalogue;
  private final Jobs jobs;
  private final WaitingLine line;
  private final Leases leases;
  private final Tenants tenants;
  private final Clock clock;
  private final Consumer<Node> update;

  /**
   * @param update sends a node its roster now
   */
  Moves(
      Catalogue catalogue,
      Jobs jobs,
      WaitingLine line,
      Leases leases,
      Tenants tenants,
      Clock clock,
      Consumer<Node> update) {
    this.catalogue = catalogue;
    this.jobs = jobs;
    this.line = line;
    this.leases = leases;
    this.tenants = tenants;
    this.clock = clock;
    this.update = update;
    jobs.whenRunning(this::adopt);
  }

  MoveLog log() {
    return log;
  }

  /** Those that ended lately, and then those under way. */
  List<MoveStatus> status() {
    List<MoveStatus> all = new ArrayList<>(log.recent());
    underWay.forEach(move -> all.add(move.status(STATE_UNDER_WAY, clock.wallMs())));
    return all;
  }

  /** Moves all of a job, to the node if one is given. */
  CompletableFuture<MoveStatus> move(Job job, @Nullable Node to, String cause) {
    if (job.move != null) {
      throw Refusals.busy("job " + job.id() + " is moving already; see `clpool status`");
    }
    if (job.slots.isEmpty()) {
      throw Refusals.busy("job " + job.id() + " has no device at present, and so nothing to move");
    }
    Collection<Node> nodes = to == null ? catalogue.nodes() : List.of(to);
    return pursue(
        new Wish(job, cause, device -> !device.node.equals(to), nodes, true), new HashSet<>(), 1);
  }

  /** Starts a move of a job that is not moving. See {@link Move} for the arguments. */
  Move start(Job job, String cause, Map<Integer, Device> to, Map<Device, String> stranded) {
    Move move = draft(job, cause, to);
    move.stranded = stranded;
    job.move = move;
    underWay.add(move);
    LOG.info(
        "job {} {} ({})",
        job.id(),
        MoveText.of(move.status(STATE_UNDER_WAY, clock.wallMs())),
        move.cause);
    order(move, move.to);
    return move;
  }

  /** Where the job could go from one device without passing a waiting job, best first. */
  List<Device> openTo(Job job, Device source) {
    return destinations(job, catalogue.nodes(), device -> false, true).openFor(source);
  }

  /** Moves every job off a node that takes no jobs, and tells its agent how each has fared. */
  CompletableFuture<List<MoveStatus>> evacuate(Node node, String cause) {
    CompletableFuture<List<MoveStatus>> all = CompletableFuture.completedFuture(new ArrayList<>());
    for (Job job : List.copyOf(node.jobs)) {
      Wish wish =
          new Wish(
              job, cause, d -> d.node.equals(node) && !node.takesJobs(), catalogue.nodes(), false);
      CompletableFuture<MoveStatus> one = pursue(wish, new HashSet<>(), 1);
      all =
          all.thenCombine(
              one.thenApply(outcome -> tell(node, outcome)),
              (outcomes, outcome) -> {
                if (isNews(outcome)) {
                  outcomes.add(outcome);
                }
                return outcomes;
              });
    }
    return all;
  }

  /**
   * Gives other devices to those of the slots that are lent or no longer exported, or whose nodes
   * are down or leaving. That is never put back: a process that cannot follow keeps its session,
   * and the job the old device.
   */
  void rescue(Job job, Collection<Integer> unreachable) {
    if (job.move != null) {
      review(job.move);
    }
    for (int slot : unreachable) {
      Device lent = job.lent.get(slot);
      if (lent != null && job.move == null) {
        openTo(job, lent).stream().findFirst().ifPresent(like -> relocate(job, Map.of(slot, like)));
      }
    }
    Set<Integer> lost =
        slotsOf(
            job,
            d ->
                !d.isExported()
                    || d.node.isLost(clock.nowMs())
                    || (d.node.isUp() && d.node.leaving));
    lost.retainAll(unreachable);
    if (lost.isEmpty()) {
      return;
    }
    // Waiting for an agent that restarts is safer than a second try at what has failed.
    boolean returns =
        job.devicesOf(lost).stream().allMatch(d -> d.node.isReturning(clock.wallMs()));
    long sinceMs = clock.nowMs() - (returns ? Node.RETURNING_MS : AVOIDED_MS);
    Predicate<Device> avoided = d -> job.failedAtMs.getOrDefault(d, Long.MIN_VALUE) > sinceMs;
    Map<Integer, Device> to = destinations(job, catalogue.nodes(), avoided, false).plan(lost).to();
    if (!to.isEmpty()) {
      Move move = draft(job, "a process could not reach its node", to);
      relocate(job, to);
      log.add(move.status(STATE_DONE, clock.wallMs()));
    }
  }

  /** Notes the sessions that were ended in mid-move. Their silence would pass for having left. */
  void noteCutOff(Node node, Heartbeat heartbeat) {
    for (Move move : underWay) {
      Stream.concat(heartbeat.getEndedList().stream(), heartbeat.getSessionsList().stream())
          .filter(session -> !session.getCutOff().isEmpty() && move.awaits(node, session))
          .forEach(session -> move.casualty = Text.harmless(session.getCutOff(), 500));
    }
  }

  /** Acts on what the nodes have reported, and on time that has passed. */
  void review() {
    for (Job job : List.copyOf(straddling)) {
      if (!jobs.runs(job) || releaseUnused(job)) {
        straddling.remove(job);
      }
    }
    List.copyOf(underWay).forEach(this::review);
  }

  /** Takes up a job from the store, with the move that it was in. */
  private void adopt(Job job) {
    if (job.edition != 0) {
      job.movedAtSerial = leases.nextSerial();
      job.movedAtMs = clock.nowMs();
      straddling.add(job);
    }
    Move move = job.move;
    if (move != null) {
      move.edition = job.edition;
      move.orderedAtMs = clock.nowMs();
      underWay.add(move);
    }
  }

  private CompletableFuture<MoveStatus> pursue(Wish wish, Set<Device> tried, int attempt) {
    Job job = wish.job();
    if (job.move != null) {
      return job.move.outcome.thenCompose(earlier -> pursue(wish, tried, attempt));
    }
    Set<Integer> moving = slotsOf(job, device -> jobs.runs(job) && wish.leaves().test(device));
    Destinations.Plan plan = plan(wish, moving, tried);
    String obstacle = obstacle(job, plan);
    if (moving.isEmpty() || !obstacle.isEmpty()) {
      Move none = draft(job, wish.cause(), Map.of());
      none.failure = obstacle;
      MoveStatus status = none.status(none.hasFailed() ? STATE_FAILED : STATE_DONE, clock.wallMs());
      if (none.hasFailed()) {
        log.add(status);
      }
      return CompletableFuture.completedFuture(status);
    }
    Move move = start(job, wish.cause(), plan.to(), plan.stranded());
    return move.outcome.thenCompose(
        outcome -> {
          boolean again =
              tried.addAll(move.suspects)
                  && attempt < ATTEMPTS
                  && jobs.runs(job)
                  && obstacle(job, plan(wish, moving, tried)).isEmpty();
          return again
              ? pursue(wish, tried, attempt + 1)
              : CompletableFuture.completedFuture(outcome);
        });
  }

  private Destinations.Plan plan(Wish wish, Set<Integer> moving, Set<Device> tried) {
    return destinations(wish.job(), wish.nodes(), tried::contains, wish.queues()).plan(moving);
  }

  private Destinations destinations(
      Job job, Collection<Node> nodes, Predicate<Device> avoided, boolean queues) {
    return new Destinations(
        job,
        tenants.get(job.about.getTenant()),
        nodes,
        avoided,
        queues ? line.reserved() : Map.of());
  }

  /** Why the plan is not worth starting, or empty. */
  private static String obstacle(Job job, Destinations.Plan plan) {
    return plan.stranded().entrySet().stream()
        .filter(stranded -> plan.to().isEmpty() || job.uses(stranded.getKey()))
        .map(Map.Entry::getValue)
        .findFirst()
        .orElse("");
  }

  private Move draft(Job job, String cause, Map<Integer, Device> to) {
    Map<Integer, Device> from = new TreeMap<>(job.slots);
    from.keySet().retainAll(to.keySet());
    return new Move(job, cause, from, to, clock.wallMs());
  }

  private void order(Move move, Map<Integer, Device> places) {
    move.edition = move.job.edition + 1;
    move.orderedAtMs = clock.nowMs();
    move.answeredAtMs = Long.MAX_VALUE;
    relocate(move.job, places);
  }

  /** Begins a new edition of the job's lease, and tells its nodes. */
  void relocate(Job job, Map<Integer, Device> places) {
    job.relocate(places, clock.nowMs());
    job.movedAtSerial = leases.nextSerial();
    straddling.add(job);
    jobs.savePlaces(job);
    line.changed();
    job.devicesByNode.keySet().forEach(update);
  }

  private void review(Move move) {
    Job job = move.job;
    if (!underWay.contains(move)) {
      return;
    }
    if (!jobs.runs(job)) {
      move.failure = move.hasFailed() ? move.failure : "the job has ended";
      end(move);
      return;
    }
    if (!move.hasFailed() && meetsObstacle(move)) {
      putBack(move);
    }
    long now = clock.nowMs();
    Node deaf = unreachableSource(move);
    if (deaf != null && !move.hasFailed()) {
      // Going back there would help nobody.
      move.failure = "node " + deaf.name + " is down, so only the lease has moved";
      end(move);
    } else if (move.hasFailed() && now - move.orderedAtMs >= RETURN_MS) {
      end(move);
    } else if (isAnswered(move)) {
      move.answeredAtMs = Math.min(move.answeredAtMs, now);
      // So that whoever waits for the move finds the old device free.
      if (!lingers(move) || now - move.answeredAtMs >= DISMISSAL_MS) {
        end(move);
      }
    }
  }

  /** Sets the failure, if there is one. */
  private boolean meetsObstacle(Move move) {
    Job job = move.job;
    move.to.forEach(
        (slot, device) -> {
          if (device.node.isLost(clock.nowMs())) {
            move.failure = "node " + device.node.name + " went down";
            move.suspects.add(device);
          }
          for (SessionReport session : job.sessionsOn(move.from.getOrDefault(slot, device))) {
            if (session.getEdition() >= move.edition && !session.getObjection().isEmpty()) {
              move.failure =
                  move.hasFailed() ? move.failure : Text.harmless(session.getObjection(), 500);
              move.suspects.add(device);
            }
          }
        });
    if (move.hasFailed()) {
      return true;
    }
    if (job.placesSaved.isCompletedExceptionally()) {
      move.failure = "the broker cannot save its state; see its log";
    } else if (!isAnswered(move) && clock.nowMs() - move.orderedAtMs >= Move.TIMEOUT_MS) {
      move.failure = "its processes did not answer within " + Text.duration(Move.TIMEOUT_MS);
    }
    // Usage is up to a second old when a move starts, but comes anew with each answer.
    move.stranded.forEach(
        (device, reason) -> {
          if (job.uses(device) && !move.to.containsValue(device)) {
            move.failure = reason;
          }
        });
    return move.hasFailed();
  }

  private void putBack(Move move) {
    Job job = move.job;
    move.suspects.forEach(device -> job.failedAtMs.put(device, clock.nowMs()));
    Map<Integer, Device> back = new TreeMap<>(move.from);
    // But for a slot that was rescued meanwhile.
    back.keySet().removeIf(slot -> !job.isAt(slot, move.to.get(slot)));
    order(move, back);
  }

  /** A node that has sessions to move, and cannot be told so. */
  private @Nullable Node unreachableSource(Move move) {
    return move.vacated().stream()
        .filter(
            device ->
                device.node.isLost(clock.nowMs())
                    && move.job.sessionsOn(device).stream()
                        .anyMatch(s -> s.getEdition() < move.edition))
        .map(device -> device.node)
        .findFirst()
        .orElse(null);
  }

  private boolean isAnswered(Move move) {
    Job job = move.job;
    Set<Device> asked = new HashSet<>(move.vacated());
    asked.addAll(move.stranded.keySet());
    return job.placesSaved.isDone()
        && asked.stream()
            .filter(device -> job.holds(device) && !device.node.isLost(clock.nowMs()))
            .allMatch(
                device ->
                    job.isKnownTo(device.node)
                        && job.sessionsOn(device).stream()
                            .allMatch(s -> s.getEdition() >= move.edition));
  }

  /** Whether a session that has no device of the lease left is yet to end. */
  private static boolean lingers(Move move) {
    Job job = move.job;
    for (Device device : move.vacated()) {
      for (SessionReport session : job.sessionsOn(device)) {
        if (device.node.isUp()
            && session.getObjection().isEmpty()
            && job.isSpent(device.node, session)) {
          return true;
        }
      }
    }
    return false;
  }

  private void end(Move move) {
    Job job = move.job;
    underWay.remove(move);
    job.move = null;
    if (!move.hasFailed() && !move.casualty.isEmpty()) {
      move.failure = "a session ended first, so only its lease has moved: " + move.casualty;
    }
    if (jobs.runs(job)) {
      releaseUnused(job);
      jobs.saveLater(job);
    }
    MoveStatus status = move.status(move.hasFailed() ? STATE_FAILED : STATE_DONE, clock.wallMs());
    log.add(status);
    move.outcome.complete(status);
  }

  /** Gives up the old devices to which no session has a right. Returns whether none is left. */
  private boolean releaseUnused(Job job) {
    // A move that is under way may have to go back.
    if (job.move != null) {
      return false;
    }
    for (Device device : job.formerDevices()) {
      if (job.isKnownTo(device.node) && job.sessionsOn(device).isEmpty()) {
        jobs.giveUp(job, device);
      }
    }
    return job.formerDevices().isEmpty();
  }

  private static MoveStatus tell(Node node, MoveStatus outcome) {
    if (isNews(outcome)) {
      node.send(ToAgent.newBuilder().setMoved(outcome));
    }
    return outcome;
  }

  private static boolean isNews(MoveStatus outcome) {
    return outcome.getStepsCount() > 0 || outcome.getState() == STATE_FAILED;
  }

  private static Set<Integer> slotsOf(Job job, Predicate<Device> test) {
    Map<Integer, Device> slots = new HashMap<>(job.slots);
    slots.values().removeIf(test.negate());
    return slots.keySet();
  }
}
