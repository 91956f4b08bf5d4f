package org.clpool.agent.memory;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.clpool.agent.memory.Occupant.Wish;
import org.clpool.proto.RoomReport;
import org.clpool.proto.Share;
import org.clpool.proto.Text;
import org.jspecify.annotations.Nullable;

/**
 * Decides whose memory is on one card. Each decision starts from the occupants' state alone, so
 * there is no plan that a death or a change of priority could spoil.
 */
final class CardMemory {
  /** After this, a worker that has not reported is not counted on. */
  static final long SILENCE_NANOS = SECONDS.toNanos(10);

  /** How long new memory waits for room that a kernel is using, or that a high priority has. */
  static final long PATIENCE_NANOS = SECONDS.toNanos(120);

  private static final long TRIM_NANOS = SECONDS.toNanos(1);
  private static final long CALM_NANOS = SECONDS.toNanos(1);
  private static final long CEILING_NANOS = SECONDS.toNanos(10);

  /** Drivers free memory a moment after they are told to. */
  private static final long SETTLE_NANOS = MILLISECONDS.toNanos(200);

  private static final long MAX_SPARE_BYTES = 64 << 20;

  private final long capacityBytes;
  private final long spareBytes;
  private final boolean forced;
  private final SwapSpace swap;
  private final Tenures tenures;
  private final List<Occupant> occupants = new ArrayList<>();

  /**
   * What the driver was last seen to give. Contexts and programs outside the pool have the rest.
   */
  private long usableBytes;

  /** More than this it would not give. */
  private long ceilingBytes;

  /** What promises count on. It is kept for as long as the card is crowded. */
  private long provenBytes;

  private long refusedNanos;
  private long freedNanos;
  private boolean crowded;
  private long crowdedSinceNanos;
  private long crowdedLastNanos;

  /** With {@code forced}, all memory leaves the card as soon as its command has ended. */
  CardMemory(
      long capacityBytes,
      SwapSpace swap,
      Function<String, Share> shares,
      boolean forced,
      long now) {
    this.capacityBytes = capacityBytes;
    this.swap = swap;
    this.forced = forced;
    usableBytes = capacityBytes;
    ceilingBytes = capacityBytes;
    provenBytes = capacityBytes;
    spareBytes = Math.min(capacityBytes / 64, MAX_SPARE_BYTES);
    tenures = new Tenures(shares);
    freedNanos = now - SETTLE_NANOS;
    swap.cards.add(this);
  }

  static boolean isSilent(Occupant occupant, long now) {
    return occupant.silenceNanos(now) > SILENCE_NANOS;
  }

  void add(Occupant occupant) {
    occupants.add(occupant);
  }

  /** Its worker is gone. */
  void remove(Occupant occupant, long now) {
    freedNanos = occupant.roomBytes() > 0 ? now : freedNanos;
    occupants.remove(occupant);
    tenures.end(occupant);
    decide(now);
  }

  void hear(Occupant occupant, RoomReport report, long now) {
    // A tenure that is over must not be saved by the request in this report.
    tenures.review(occupants, now);
    long room = occupant.roomBytes();
    tenures.paid(Math.max(0, Math.max(0, report.getCopyNs()) - occupant.copyNanos), now);
    if (occupant.hear(report, now) && report.getRequest().getAgain()) {
      usableBytes = Math.max(0, takenBytes() - spareBytes);
      long piece = Math.max(1, Math.min(report.getRequest().getBytes(), capacityBytes));
      ceilingBytes = Math.min(capacityBytes, takenBytes() + piece - 1);
      provenBytes = takenBytes();
      refusedNanos = now;
    } else if (occupant.roomBytes() < room) {
      freedNanos = now;
    }
    decide(now);
  }

  /** Whether time alone may change the decision. */
  boolean isCrowded() {
    return crowded;
  }

  long chargedBytes() {
    return sum(o -> true, o -> o.chargedBytes);
  }

  /** The most RAM that this card's memory may come to take. */
  long neededBytes() {
    return neededBytes(0);
  }

  /** What a new job of normal priority could allocate. */
  long obtainableBytes() {
    long staying = sum(o -> true, o -> tenures.isHigh(o) ? o.totalBytes() : o.fixedBytes);
    return Math.max(0, Math.min(unallocatedBytes(), capacityBytes - staying));
  }

  /** What all new jobs could allocate together. */
  long unallocatedBytes() {
    long total = sum(o -> true, Occupant::totalBytes);
    // Few programs have an object of over a quarter of the card, which is most drivers' limit.
    long margin = 2 * Math.max(largestBytes(), capacityBytes / 4);
    long inAll = Math.max(provenBytes, swap.leftFor(this) + Math.max(0, provenBytes - margin));
    return Math.max(0, inAll - total);
  }

  void decide(long now) {
    tenures.review(occupants, now);
    if (now - refusedNanos > CEILING_NANOS) {
      usableBytes = capacityBytes;
      ceilingBytes = capacityBytes;
    }
    occupants.forEach(Occupant::excuse);
    serveLine(now);
    if (forced) {
      occupants.stream()
          .filter(o -> !o.gathering && o.movableBytes() > 0 && !o.isStuck(now))
          .forEach(o -> o.demand(o.movableBytes() - o.demandBytes, swap.freeBytes()));
    }
    if (occupants.stream().anyMatch(o -> forced || o.wish != null || o.chargedBytes > 0)) {
      crowdedSinceNanos = crowded ? crowdedSinceNanos : now;
      crowdedLastNanos = now;
      crowded = true;
    } else if (now - crowdedLastNanos > CALM_NANOS) {
      crowded = false;
      provenBytes = capacityBytes;
    }
    long taken = takenBytes();
    if (occupants.stream().noneMatch(o -> o.gathering)) {
      provenBytes = Math.max(provenBytes, taken);
    }
    for (Occupant occupant : List.copyOf(occupants)) {
      boolean tight = crowded || (taken > usableBytes / 2 && taken > occupant.roomBytes());
      occupant.tell(crowded, tight, crowded ? 0 : spareBytes, now);
    }
  }

  private void serveLine(long now) {
    // The first who waits for a tenure, and whether room is being freed for somebody.
    Occupant next = null;
    boolean collecting = false;
    for (Occupant waiter :
        occupants.stream().filter(o -> o.wish != null).sorted(tenures.order()).toList()) {
      Wish wish = waiter.wish;
      if (wish == null || !admit(waiter, wish, now)) {
        continue;
      }
      if (wish.fresh && !collecting && wish.bytes <= usableBytes - takenBytes()) {
        grant(waiter, wish, now);
      } else if (wish.request.getAtOnce()) {
        waiter.refuse(wish, "the card is full", now);
      } else if (isShutOut(waiter, wish)) {
        tenures.end(waiter);
        refuseNewIfLate(waiter, wish, "a tenant of high priority has the card's memory", now);
      } else if (!mayHaveTenure(waiter, next)) {
        tenures.end(waiter);
        wish.hopefulNanos = now;
        next = next == null ? waiter : next;
      } else {
        tenures.begin(waiter, now);
        if (collecting || collect(waiter, wish, now)) {
          wish.hopefulNanos = now;
          collecting = true;
        }
      }
    }
  }

  /** Promises new memory only if all that is promised can still change places. */
  private boolean admit(Occupant waiter, Wish wish, long now) {
    String obstacle = wish.admitted ? null : obstacle(waiter, wish);
    if (obstacle == null) {
      wish.admitted = true;
    } else if (wish.request.getAtOnce() || isTrimmed(now)) {
      waiter.refuse(wish, obstacle, now);
    }
    return wish.admitted;
  }

  private @Nullable String obstacle(Occupant waiter, Wish wish) {
    if (wish.bytes > capacityBytes - waiter.totalBytes()) {
      return "the program would have more than the card's " + Text.size(capacityBytes);
    }
    if (occupants.size() == 1 || sum(o -> true, Occupant::totalBytes) + wish.bytes <= provenBytes) {
      return null;
    }
    if (wish.request.getFixed() && wouldStrandAnother(waiter, wish)) {
      return "shared virtual memory cannot be swapped, so another program would lack room";
    }
    long left = swap.leftFor(this) - neededBytes(wish.bytes);
    long tenantBytes = sum(o -> o.tenant.equals(waiter.tenant), Occupant::totalBytes) + wish.bytes;
    if (left < 0) {
      return "the card is full, and so is " + swapText();
    }
    return tenantBytes > capacityBytes && left < swap.limitBytes / 2
        ? "the tenant has more than the card holds, and the half of "
            + swapText()
            + " that is open to such a tenant is full"
        : null;
  }

  /** Whether, with these bytes on the card for good, another's memory could not all come back. */
  private boolean wouldStrandAnother(Occupant waiter, Wish wish) {
    long left = provenBytes - sum(o -> true, Occupant::stayingBytes) - wish.bytes;
    return occupants.stream()
        .anyMatch(o -> !o.equals(waiter) && o.totalBytes() - o.stayingBytes() > left);
  }

  private long neededBytes(long moreBytes) {
    long total = sum(o -> true, Occupant::totalBytes) + moreBytes;
    // A piece must leave before another can come, and may be larger than it has to be.
    long margin = 2 * Math.max(largestBytes(), moreBytes);
    long peak = total <= provenBytes ? 0 : Math.min(total, total - provenBytes + margin);
    return Math.max(peak, sum(o -> true, o -> o.swappedBytes));
  }

  private boolean isShutOut(Occupant waiter, Wish wish) {
    long high = sum(o -> outranks(o, waiter), Occupant::movableBytes);
    long fixed = sum(o -> true, o -> o.fixedBytes);
    return high > 0
        && commandBytes(wish) <= capacityBytes - fixed
        && commandBytes(wish) > ceilingBytes - fixed - high;
  }

  /** One who needs what a senior has waits, and does not load a part only to lose it. */
  private boolean mayHaveTenure(Occupant waiter, @Nullable Occupant next) {
    if (next != null && next.wish != null) {
      // It may pass the line only if that delays nobody.
      long since = next.wish.sinceNanos;
      Predicate<Occupant> beside =
          o -> o.equals(waiter) || o.equals(next) || tenures.beganSince(o, since);
      if (!fitTogether(beside, next)) {
        return false;
      }
    }
    return tenures.holders().stream().noneMatch(o -> tenures.isSenior(o, waiter))
        || fitTogether(o -> o.equals(waiter) || tenures.isSenior(o, waiter), waiter)
        || (next == null && yieldsOnlyToHigh(waiter));
  }

  /** A high priority's memory stays in any case, so its tenure is no reason to wait. */
  private boolean yieldsOnlyToHigh(Occupant waiter) {
    return tenures.holders().stream()
        .noneMatch(o -> tenures.isSenior(o, waiter) && (o.gathering || !outranks(o, waiter)));
  }

  private boolean fitTogether(Predicate<Occupant> chosen, Occupant waiter) {
    long staying = sum(chosen.negate(), o -> outranks(o, waiter) ? o.roomBytes() : o.fixedBytes);
    return sum(chosen, Occupant::totalBytes) + staying <= usableBytes;
  }

  /** Finds room for a tenure's holder. Returns whether some is on its way. */
  private boolean collect(Occupant waiter, Wish wish, long now) {
    long missing = wish.bytes - (usableBytes - takenBytes());
    if (missing <= 0) {
      grant(waiter, wish, now);
      return false;
    }
    if (!isTrimmed(now)) {
      return true;
    }
    boolean coming = false;
    boolean inUse = false;
    for (Occupant victim : victims(waiter, now)) {
      long bytes = Math.min(missing, victim.movableBytes() - victim.demandBytes);
      if (bytes > 0 && victim.demand(bytes, swap.freeBytes())) {
        boolean stalled = victim.isStalled(now);
        inUse |= stalled;
        coming |= !stalled;
        missing -= stalled ? 0 : bytes;
      }
    }
    if (coming) {
      return true;
    }
    if (inUse || occupants.stream().anyMatch(o -> willYield(o, waiter, now))) {
      refuseNewIfLate(waiter, wish, "other programs do not let go of the card's memory", now);
      return false;
    }
    return makeDo(waiter, wish, missing, now);
  }

  /** Nobody else can give room. */
  private boolean makeDo(Occupant waiter, Wish wish, long missing, long now) {
    boolean again = wish.request.getAgain();
    if (wish.bytes <= capacityBytes - takenBytes()
        && (!again || waiter.grantedNanos - freedNanos < SETTLE_NANOS)) {
      // Only the driver knows what the card has left.
      if (again && now - freedNanos < SETTLE_NANOS) {
        return true;
      }
      usableBytes = takenBytes() + wish.bytes;
      grant(waiter, wish, now);
      return false;
    }
    long others = takenBytes() - waiter.roomBytes();
    long own =
        Math.min(missing, waiter.movableBytes() - Math.max(0, wish.request.getPresentBytes()));
    // Alone, a program gets what the card would give it. Others' contexts may take some of that.
    if ((occupants.size() > 1 || !wish.fresh)
        && commandBytes(wish) <= capacityBytes - others - waiter.fixedBytes
        && own > 0
        && !waiter.isStuck(now)
        && waiter.demand(own, swap.freeBytes())) {
      boolean stalled = waiter.isStalled(now);
      if (stalled) {
        refuseIfLate(waiter, wish, "the program's other commands have the card's memory", now);
      }
      return !stalled;
    }
    if (!wish.fresh && anyIsSilent(now)) {
      refuseIfLate(waiter, wish, shortage(waiter, now), now);
    } else {
      waiter.refuse(wish, shortage(waiter, now), now);
    }
    return false;
  }

  private boolean anyIsSilent(long now) {
    return occupants.stream().anyMatch(o -> o.movableBytes() > 0 && isSilent(o, now));
  }

  private String shortage(Occupant waiter, long now) {
    if (anyIsSilent(now)) {
      return "another program's worker has the card's memory, and does not answer";
    }
    if (takenBytes() == waiter.roomBytes()) {
      return "the card's driver has no more";
    }
    return victims(waiter, now).isEmpty()
        ? "the card is full of memory that cannot be swapped"
        : "the card is full, and so is " + swapText();
  }

  /** Those that it may displace: first who is asked already, then the idle, then the large. */
  private List<Occupant> victims(Occupant waiter, long now) {
    return occupants.stream()
        .filter(o -> !o.equals(waiter) && o.movableBytes() > 0)
        .filter(o -> !outranks(o, waiter) && !tenures.isSenior(o, waiter))
        .filter(o -> !isSilent(o, now) && !o.isStuck(now))
        .sorted(
            Comparator.<Occupant, Boolean>comparing(o -> !o.owes())
                .thenComparing(tenures::isHigh)
                .thenComparing(tenures.holders()::contains)
                .thenComparing(o -> !o.idle && o.wish == null)
                .thenComparingLong(o -> -o.movableBytes()))
        .toList();
  }

  /** Whether its memory is out of reach only for now, or its loading is about to free RAM. */
  private boolean willYield(Occupant other, Occupant waiter, long now) {
    return !other.equals(waiter)
        && !isSilent(other, now)
        && ((other.gathering && other.wish == null)
            || (tenures.isSenior(other, waiter) && !outranks(other, waiter)));
  }

  private void grant(Occupant waiter, Wish wish, long now) {
    long free = usableBytes - sum(o -> true, Occupant::totalBytes);
    waiter.grant(wish, !crowded && !forced && free >= spareBytes ? spareBytes : 0, now);
  }

  /** A program that was there first must not fail for a newcomer, so swapped memory waits on. */
  private static void refuseNewIfLate(Occupant waiter, Wish wish, String why, long now) {
    if (wish.fresh) {
      refuseIfLate(waiter, wish, why, now);
    }
  }

  private static void refuseIfLate(Occupant waiter, Wish wish, String why, long now) {
    if (now - wish.hopefulNanos > PATIENCE_NANOS) {
      waiter.refuse(wish, why + "; it waited " + Text.duration(PATIENCE_NANOS / 1_000_000), now);
    }
  }

  private boolean isTrimmed(long now) {
    return crowded
        && (now - crowdedSinceNanos > TRIM_NANOS
            || occupants.stream().allMatch(Occupant::isTrimmed));
  }

  private boolean outranks(Occupant one, Occupant other) {
    return tenures.isHigh(one) && !tenures.isHigh(other);
  }

  private static long commandBytes(Wish wish) {
    return Math.max(wish.bytes, wish.request.getCommandBytes());
  }

  private String swapText() {
    return "the node's RAM for swapping (the agent's --swap, " + Text.size(swap.limitBytes) + ")";
  }

  private long takenBytes() {
    return sum(o -> true, Occupant::roomBytes);
  }

  private long largestBytes() {
    return occupants.stream().mapToLong(Occupant::largestBytes).max().orElse(0);
  }

  private long sum(Predicate<Occupant> chosen, ToLongFunction<Occupant> bytes) {
    long sum = 0;
    for (Occupant occupant : occupants) {
      sum += chosen.test(occupant) ? bytes.applyAsLong(occupant) : 0;
    }
    return sum;
  }
}
