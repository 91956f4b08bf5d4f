package org.clpool.agent.memory;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.clpool.proto.Priority;
import org.clpool.proto.Share;

/**
 * Whose turn it is to have memory on one card. The holder of a tenure may displace all but its
 * seniors, so the most senior always gets what it wants. Tenants get tenures by their weights.
 */
final class Tenures {
  /** A tenure lasts this many times as long as the copying that it took. */
  static final int COST_FACTOR = 12;

  static final long SHORTEST_NANOS = MILLISECONDS.toNanos(250);
  static final long LONGEST_NANOS = SECONDS.toNanos(120);

  /** A low priority pays this many times as much for its time. */
  private static final int LOW_PRICE = 8;

  private static final class Tenure {
    final long serial;
    final long startNanos;
    final long startInBytes;
    long endNanos;
    long costNanos;

    Tenure(long serial, long now, long inBytes) {
      this.serial = serial;
      startNanos = now;
      startInBytes = inBytes;
      endNanos = now + SHORTEST_NANOS;
    }
  }

  private final Function<String, Share> shares;
  private final Map<Occupant, Tenure> held = new LinkedHashMap<>();

  /** Each tenant's time with a tenure, over its weight. One that is absent has {@link #floor}. */
  private final Map<String, Long> used = new HashMap<>();

  private long floor;
  private long lastSerial;
  private long chargedNanos;

  Tenures(Function<String, Share> shares) {
    this.shares = shares;
  }

  Set<Occupant> holders() {
    return held.keySet();
  }

  boolean isHigh(Occupant occupant) {
    return shares.apply(occupant.tenant).getPriority() == Priority.PRIORITY_HIGH;
  }

  /** Whether one has a tenure that the other must respect. */
  boolean isSenior(Occupant one, Occupant other) {
    return held.containsKey(one) && order().compare(one, other) < 0;
  }

  boolean beganSince(Occupant holder, long nanos) {
    Tenure tenure = held.get(holder);
    return tenure != null && tenure.startNanos - nanos >= 0;
  }

  /** The order in which wishes are served. */
  Comparator<Occupant> order() {
    return Comparator.<Occupant, Boolean>comparing(occupant -> !isHigh(occupant))
        .thenComparingLong(this::serial)
        .thenComparingLong(this::used)
        .thenComparingLong(occupant -> occupant.wish == null ? 0 : occupant.wish.sinceNanos);
  }

  void begin(Occupant occupant, long now) {
    if (!held.containsKey(occupant)) {
      if (held.isEmpty()) {
        floor = used(occupant);
        used.values().removeIf(time -> time <= floor);
      }
      held.put(occupant, new Tenure(++lastSerial, now, occupant.inBytes));
    }
  }

  void end(Occupant occupant) {
    held.remove(occupant);
  }

  /** Somebody has spent this long on copying, for those who are bringing their memory in. */
  void paid(long copyNanos, long now) {
    long cost = Math.min(copyNanos, LONGEST_NANOS);
    held.forEach(
        (holder, tenure) -> {
          // One that swaps against itself earns nothing by that.
          if (holder.gathering && holder.inBytes - tenure.startInBytes < holder.totalBytes()) {
            tenure.costNanos += cost;
            tenure.endNanos = now + Math.max(0, tenure.endNanos - now) + COST_FACTOR * cost;
          }
        });
  }

  /** Charges for the time that has passed, and ends the tenures that are over. */
  void review(Collection<Occupant> occupants, long now) {
    for (Occupant holder : held.keySet()) {
      Share share = shares.apply(holder.tenant);
      long price = share.getPriority() == Priority.PRIORITY_LOW ? LOW_PRICE : 1;
      long charge = (now - chargedNanos) * price / Math.max(1, share.getWeight());
      used.put(holder.tenant, used(holder) + charge);
    }
    chargedNanos = now;
    if (!held.isEmpty()) {
      List<Occupant> line =
          occupants.stream().filter(o -> o.wish != null && !held.containsKey(o)).toList();
      held.entrySet().removeIf(entry -> isOver(entry.getKey(), entry.getValue(), line, now));
    }
  }

  private boolean isOver(Occupant holder, Tenure tenure, List<Occupant> line, long now) {
    if (now - tenure.startNanos > LONGEST_NANOS || CardMemory.isSilent(holder, now)) {
      return true;
    }
    if (holder.gathering) {
      return false;
    }
    // A pause that is shorter than a change of places is not worth one.
    if (holder.idle && now - holder.idleSinceNanos >= tenure.costNanos) {
      return true;
    }
    return now - tenure.endNanos >= 0
        && (line.isEmpty() || line.stream().anyMatch(waiter -> used(waiter) <= used(holder)));
  }

  private long serial(Occupant occupant) {
    Tenure tenure = held.get(occupant);
    return tenure == null ? Long.MAX_VALUE : tenure.serial;
  }

  private long used(Occupant occupant) {
    return used.getOrDefault(occupant.tenant, floor);
  }
}
