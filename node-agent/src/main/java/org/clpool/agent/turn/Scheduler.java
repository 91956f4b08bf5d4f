package org.clpool.agent.turn;

import static org.clpool.agent.turn.Party.State.HOLDING;
import static org.clpool.agent.turn.Party.State.IDLE;
import static org.clpool.agent.turn.Party.State.STANDING;
import static org.clpool.agent.turn.Party.State.WAITING;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.Share;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.engine.turn.Tempo;

/**
 * Decides whose turn it is on one device, and charges each turn by its own clock. It never depends
 * on a worker's answer. One thread; docs/scheduling.md has the reasons.
 */
final class Scheduler {
  /** A job is alone when no other has used the device for this long. */
  static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** For how long an overdue holder that has the better claim keeps others' long work back. */
  static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A worker that works says so each second. */
  static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(3);

  /** Short work that has waited this long gets one slice, whatever its claim. */
  static final long HUNGER_NANOS = TimeUnit.SECONDS.toNanos(1);

  private static final int SLICES_BETWEEN_ALMS = 50;
  private static final double MIN_LOAD = 1.0 / 16;
  private static final double PERCENT = 100;

  // Beside a program that takes all cores, those that take few are left to the host's kernel.
  private static final double PROCESSOR_CAPACITY = 1.5;

  private final Tempo tempo;
  private final double capacity;
  private final LongSupplier clock;
  private final Shares shares;
  private final List<Party> parties = new ArrayList<>();
  private final List<Party> line = new ArrayList<>();

  /** In the order of their grants. */
  private final List<Party> holders = new ArrayList<>();

  private long now;
  private long almsNanos;

  /** Time under standing grants that no worker has yet reported as busy. */
  private long unclaimedNanos;

  Scheduler(Tempo tempo, LongSupplier clock) {
    this.tempo = tempo;
    this.clock = clock;
    capacity = tempo == Tempo.PROCESSOR ? PROCESSOR_CAPACITY : 1;
    shares = new Shares(tempo);
    now = clock.getAsLong();
    almsNanos = now;
  }

  /** If it is STANDING at once, its worker is not told so here. */
  Party join(String tenant, String job, Share share, Consumer<Turn.Builder> worker) {
    advance();
    Party party = new Party(tenant, job, share, shares, worker);
    if (isAlone(party) && parties.stream().noneMatch(p -> p.state == STANDING && isRival(p, job))) {
      party.become(STANDING);
    }
    parties.add(party);
    return party;
  }

  void leave(Party party) {
    advance();
    withdraw(party, IDLE);
    parties.remove(party);
    party.account.close();
    decide();
  }

  void reshare(Function<String, Share> shareOf) {
    advance();
    parties.forEach(party -> party.reshare(shareOf.apply(party.tenant), shares));
    parties.stream().filter(p -> p.state == STANDING && !isAlone(p)).forEach(this::recall);
    decide();
  }

  void take(Party party, TurnRequest request) {
    advance();
    if (party.state == HOLDING) {
      returned(party);
    }
    if (party.state != WAITING) {
      party.hasArrived = party.state != HOLDING;
      party.askedNanos = now;
    }
    withdraw(party, request.getWants() ? WAITING : IDLE);
    party.load = Math.max(MIN_LOAD, Math.min(1, request.getLoadPercent() / PERCENT));
    party.isLong = request.getIsLong();
    party.timesKernels = request.getTimesKernels();
    if (request.getWants()) {
      party.seenActive(now);
      party.lacksRoom = false;
      line.add(party);
    }
    decide();
  }

  void take(Party party, DeviceWork work) {
    advance();
    long standingNanos = Math.max(party.toldStandingNanos, work.getStandingNs());
    long claimed = standingNanos - party.toldStandingNanos;
    if (claimed > 0 || work.getInTurnsNs() != party.toldInTurnsNanos) {
      party.seenActive(now);
    }
    party.toldStandingNanos = standingNanos;
    party.toldInTurnsNanos = work.getInTurnsNs();
    party.busyNanos += Math.min(claimed, unclaimedNanos);
    unclaimedNanos -= Math.min(claimed, unclaimedNanos);
  }

  /** Whether a command of its worker waits for room on the card. */
  void lacksRoom(Party party, boolean lacks) {
    party.lackingSinceNanos = party.lacksRoom ? party.lackingSinceNanos : clock.getAsLong();
    party.lacksRoom = lacks;
  }

  /** Brings the figures up to date, and acts on the time that has passed. */
  void review() {
    advance();
    decide();
  }

  /** When {@link #review} is due, if nothing else happens before. */
  OptionalLong nextReviewNanos() {
    if (line.isEmpty()) {
      return OptionalLong.empty();
    }
    long soonest = tempo.turnNanos() + tempo.graceNanos();
    for (Party holder : holders) {
      long left = holder.dueNanos + tempo.graceNanos() - now;
      soonest = Math.min(soonest, left > 0 ? left : tempo.graceNanos());
    }
    return OptionalLong.of(now + soonest);
  }

  /** Charges the time since the last call. */
  private void advance() {
    long nanos = clock.getAsLong() - now;
    now += nanos;
    // The device works for the oldest holder, and for those known to run beside others.
    List<Party> running = new ArrayList<>();
    boolean isBehind = false;
    double load = 0;
    for (Party holder : holders) {
      if (isBehind && !holder.runsBeside) {
        holder.waitingNanos += nanos;
      } else {
        running.add(holder);
        load += holder.load;
        isBehind |= !holder.runsBeside;
      }
    }
    for (Party holder : running) {
      shares.charge(holder.account, nanos * holder.load / load);
      holder.busyNanos += (long) (nanos * holder.load / Math.max(1, load));
    }
    line.forEach(party -> party.waitingNanos += nanos);
    if (parties.stream().anyMatch(party -> party.state == STANDING)) {
      unclaimedNanos = Math.min(unclaimedNanos + nanos, SILENCE_NANOS);
    }
    for (Party holder : List.copyOf(holders)) {
      if (now - holder.heardNanos > SILENCE_NANOS) {
        withdraw(holder, IDLE);
      }
    }
  }

  /** The order in which turns come back tells whether the device interleaves their work. */
  private void returned(Party party) {
    int place = holders.indexOf(party);
    holders.subList(0, place).forEach(overtaken -> overtaken.runsBeside = true);
    if (!party.runsBeside) {
      for (Party behind : holders.subList(place + 1, holders.size())) {
        behind.dueNanos = now - behind.dueNanos > 0 ? now : behind.dueNanos;
      }
    }
  }

  private void withdraw(Party party, Party.State next) {
    holders.remove(party);
    line.remove(party);
    party.become(next);
    for (Party each : parties) {
      if (each.isToldBehind && (each.equals(party) || !isBehind(each))) {
        each.isToldBehind = false;
        each.worker.accept(Turn.newBuilder().setClear(true));
      }
    }
  }

  private void decide() {
    holders.stream()
        .filter(holder -> holder.isCoarse && !mayBeCoarse(holder))
        .forEach(this::recall);
    line.sort((a, b) -> Account.compare(a.account, b.account));
    boolean isAnyKept = false;
    for (Party party : withTheHungryFirst()) {
      boolean isAlone = isAlone(party);
      parties.stream()
          .filter(other -> other.state == STANDING && (!isAlone || isRival(other, party.job)))
          .forEach(this::recall);
      if (isAlone) {
        stand(party);
      } else {
        isAnyKept |= !tryToGrant(party, isAnyKept);
      }
    }
  }

  private List<Party> withTheHungryFirst() {
    List<Party> order = new ArrayList<>(line);
    if (now - almsNanos > SLICES_BETWEEN_ALMS * tempo.sliceNanos()) {
      line.stream()
          .filter(this::isHungry)
          .max((a, b) -> Long.signum(b.askedNanos - a.askedNanos))
          .ifPresent(
              hungriest -> {
                order.remove(hungriest);
                order.add(0, hungriest);
              });
    }
    return order;
  }

  private boolean isHungry(Party party) {
    return !party.isLong && now - party.askedNanos > HUNGER_NANOS;
  }

  /** {@code isAnyKept}: whether one with a better claim is left waiting. */
  private boolean tryToGrant(Party party, boolean isAnyKept) {
    List<Party> inTheWay = holders.stream().filter(holder -> keepsBack(holder, party)).toList();
    boolean isAlms = isHungry(party) && !party.equals(line.get(0));
    long nanos =
        isAlms || shares.isActiveAbove(party.rank) ? tempo.sliceNanos() : tempo.turnNanos();
    double load = party.load;
    for (Party holder : inTheWay) {
      load += holder.load;
      // Overlapping turns must not keep the device from the better claim for ever.
      nanos = isAnyKept ? Math.min(nanos, holder.dueNanos - now) : nanos;
    }
    boolean fits = load <= capacity && nanos >= tempo.sliceNanos();
    if (!fits) {
      if (isAnyKept || !party.hasArrived || !inTheWay.stream().allMatch(party::precedes)) {
        return false;
      }
      inTheWay.forEach(this::recall);
    }
    almsNanos = isAlms ? now : almsNanos;
    boolean isCoarse = mayBeCoarse(party);
    nanos = isCoarse ? Tempo.COARSE_NANOS : nanos;
    hold(party, now + nanos);
    party.isCoarse = isCoarse;
    party.runsBeside = fits && !inTheWay.isEmpty();
    party.isToldBehind = party.timesKernels && isBehind(party);
    party.worker.accept(
        Turn.newBuilder().setNanos(nanos).setBehind(party.isToldBehind).setCoarse(isCoarse));
    return true;
  }

  /** Whether a holder's work may not even have started. A processor interleaves all work. */
  private boolean isBehind(Party holder) {
    return tempo == Tempo.CARD
        && holders.subList(0, holders.indexOf(holder)).stream().anyMatch(h -> !h.runsBeside);
  }

  private boolean keepsBack(Party holder, Party party) {
    long lateNanos = now - holder.dueNanos;
    if (!holder.isRecalled && lateNanos < tempo.graceNanos()) {
      return true;
    }
    return party.isLong && lateNanos < PATIENCE_NANOS && holder.precedes(party);
  }

  private void hold(Party party, long dueNanos) {
    withdraw(party, HOLDING);
    holders.add(party);
    party.dueNanos = dueNanos;
    party.heardNanos = now;
    party.isRecalled = false;
    party.isCoarse = false;
    party.runsBeside = false;
  }

  private void stand(Party party) {
    withdraw(party, STANDING);
    party.account.forgive();
    party.worker.accept(Turn.newBuilder().setStanding(true));
  }

  private void recall(Party party) {
    if (party.state == STANDING) {
      party.load = party.hasBeenActive && now - party.activeNanos < SILENCE_NANOS ? 1 : MIN_LOAD;
      hold(party, now);
    }
    if (!party.isRecalled) {
      party.isRecalled = true;
      party.dueNanos = now - party.dueNanos < 0 ? now : party.dueNanos;
      party.worker.accept(Turn.newBuilder().setRecall(true));
    }
  }

  private boolean isAlone(Party party) {
    return rivals(party).findAny().isEmpty();
  }

  /** A higher priority that has used the device must find slices whenever it comes back. */
  private Stream<Party> rivals(Party party) {
    return parties.stream()
        .filter(other -> isRival(other, party.job) && other.hasBeenActive)
        .filter(
            other ->
                other.state == WAITING
                    || other.rank > party.rank
                    || now - other.activeNanos < QUIET_NANOS);
  }

  private boolean mayBeCoarse(Party party) {
    return rivals(party).allMatch(rival -> isAway(rival, party));
  }

  /** Whether it has waited so long for its memory that one coarse slice more does not matter. */
  private boolean isAway(Party rival, Party party) {
    return rival.lacksRoom
        && !rival.isActive()
        && rival.rank <= party.rank
        && now - rival.lackingSinceNanos > Tempo.COARSE_NANOS;
  }

  private static boolean isRival(Party party, String job) {
    return !party.job.equals(job);
  }
}
