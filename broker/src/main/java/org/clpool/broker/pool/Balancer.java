package org.clpool.broker.pool;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.Priority;
import org.jspecify.annotations.Nullable;

/**
 * Moves a job from a device that jobs keep waiting for to a like one that has long been idle.
 *
 * <p>It cannot flap. Both states must have lasted, the two devices are then left alone until their
 * figures show the outcome, and each move of a job, or failed try, doubles its wait for the next.
 */
final class Balancer {
  static final long SPAN_MS = Meter.SECONDS * 1_000L;
  static final long FIRST_REST_MS = 300_000;

  private static final int MAX_DOUBLINGS = 8;
  private static final long PERIOD_MS = 1_000;
  private static final int SECONDS_PER_LOOK = 2;
  private static final long SETTLING_MS = 2 * SPAN_MS;

  /** The part of the time in which some session waits, from which a device is contended. */
  private static final double CONTENDED = 0.25;

  private final Catalogue catalogue;
  private final Moves moves;
  private final Tenants tenants;
  private final Clock clock;
  private long dueAtMs = Long.MIN_VALUE;

  Balancer(Catalogue catalogue, Moves moves, Tenants tenants, Clock clock) {
    this.catalogue = catalogue;
    this.moves = moves;
    this.tenants = tenants;
    this.clock = clock;
  }

  void tick() {
    if (clock.nowMs() < dueAtMs) {
      return;
    }
    dueAtMs = clock.nowMs() + PERIOD_MS;
    for (Node node : catalogue.nodes()) {
      node.devices.values().stream().filter(this::isContended).toList().forEach(this::relieve);
    }
  }

  private boolean isContended(Device device) {
    long now = clock.nowMs();
    for (int back = 0; back < Meter.SECONDS; back += SECONDS_PER_LOOK) {
      if (device.meter.rates(now, back, SECONDS_PER_LOOK).getWaiting() < CONTENDED) {
        return false;
      }
    }
    return device.node.takesJobs() && isSettled(device);
  }

  private boolean isIdle(Device device) {
    return !device.meter.wasActiveSince(clock.nowMs() - SPAN_MS) && isSettled(device);
  }

  private boolean isSettled(Device device) {
    return clock.nowMs() >= device.unsettledUntilMs
        && clock.nowMs() - device.node.upSinceMs >= SPAN_MS
        && device.holders().noneMatch(job -> job.move != null && job.move.involves(device));
  }

  private void relieve(Device source) {
    long now = clock.nowMs();
    List<Job> rivals =
        source
            .holders()
            .filter(
                job -> job.activeOnAtMs.getOrDefault(source, Long.MIN_VALUE) >= now - SPAN_MS / 2)
            // A move is a pause, and the smallest job has the shortest.
            .sorted(Comparator.comparing(this::isUrgent).thenComparingLong(j -> j.memoryOn(source)))
            .toList();
    // The processes of one job would only wait for each other elsewhere.
    if (rivals.size() < 2) {
      return;
    }
    for (Job job : rivals) {
      Device target = mayMove(job, source) ? target(job, source) : null;
      if (target != null) {
        move(job, source, target);
        return;
      }
    }
  }

  private boolean isUrgent(Job job) {
    return tenants.get(job.about.getTenant()).getPriority() == Priority.PRIORITY_HIGH;
  }

  private boolean mayMove(Job job, Device source) {
    long restMs = FIRST_REST_MS << Math.min(Math.max(0, job.balancings - 1), MAX_DOUBLINGS);
    // An older record does not say which devices its job asked for.
    return job.about.hasRequest()
        && job.move == null
        && job.slots.containsValue(source)
        && (job.edition == 0 || clock.nowMs() - job.movedAtMs >= restMs);
  }

  /** Nobody asked for this move, so the job's own filters hold too. */
  private @Nullable Device target(Job job, Device source) {
    DeviceFilter wanted = DeviceFilter.of(job.about.getRequest());
    long needed = job.memoryOn(source);
    Predicate<Device> suits =
        device ->
            wanted.allows(device.node)
                && isIdle(device)
                && !job.uses(device)
                && !job.failedAtMs.containsKey(device)
                && device.facts.memoryBytes - Tally.resident(device) >= needed;
    return moves.openTo(job, source).stream()
        .filter(suits)
        .min(
            Comparator.<Device>comparingInt(device -> device.load)
                .thenComparing(device -> !device.node.equals(source.node)))
        .orElse(null);
  }

  private void move(Job job, Device source, Device target) {
    // A job that sees both devices goes on seeing both.
    Map<Integer, Device> to = new TreeMap<>();
    job.slots.forEach(
        (slot, device) -> {
          if (device.equals(source) || device.equals(target)) {
            to.put(slot, device.equals(source) ? target : source);
          }
        });
    job.balancings++;
    var unused =
        moves
            .start(job, source + " was contended, and " + target + " idle", to, Map.of())
            .outcome
            .thenRun(
                () -> {
                  source.unsettledUntilMs = clock.nowMs() + SETTLING_MS;
                  target.unsettledUntilMs = source.unsettledUntilMs;
                });
  }
}
