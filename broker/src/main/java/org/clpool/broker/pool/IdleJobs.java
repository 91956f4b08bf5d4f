package org.clpool.broker.pool;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets exclusive jobs have the devices that an idle job has merely listed.
 *
 * <p>The slot is <i>lent</i>: it leaves the lease in a new edition, and as after a move the job
 * holds the device until the node has voided the old tickets. It comes back once the device can be
 * shared again, or if a session has got there first.
 */
final class IdleJobs {
  /** A program that has just listed its devices is about to use them. */
  static final long IDLE_MS = 2_000;

  private static final Logger LOG = LoggerFactory.getLogger(IdleJobs.class);

  private final Jobs jobs;
  private final WaitingLine line;
  private final Moves moves;
  private final Clock clock;

  IdleJobs(Jobs jobs, WaitingLine line, Moves moves, Clock clock) {
    this.jobs = jobs;
    this.line = line;
    this.moves = moves;
    this.clock = clock;
  }

  /** What an exclusive job could have if idle jobs made way, or none if that is too little. */
  static List<Device> choose(Demand demand, List<Device> matching, Map<Device, Boolean> reserved) {
    List<Device> chosen =
        matching.stream()
            .filter(d -> d.node.takesJobs() && !reserved.containsKey(d) && demand.hasRoom(d))
            .filter(d -> d.holders().allMatch(IdleJobs::mayLend))
            // Those that are lent already come first, so that asking again takes no others.
            .sorted(
                Comparator.<Device, Boolean>comparing(
                        d -> d.holders().anyMatch(job -> job.slots.containsValue(d)))
                    .thenComparingInt(Placement::tier))
            .limit(demand.count() == 0 ? Long.MAX_VALUE : demand.count())
            .toList();
    return chosen.size() < demand.fewest() ? List.of() : chosen;
  }

  void review() {
    Map<Device, Boolean> reserved = line.reserved();
    for (Job job : List.copyOf(jobs.moved())) {
      Map<Integer, Device> back = new TreeMap<>(job.lent);
      back.values().removeIf(device -> !comesBack(job, device, reserved));
      if (!back.isEmpty() && job.move == null) {
        LOG.info("job {} has {} again", job.id(), back.values());
        moves.relocate(job, back);
      }
    }
    List<Device> coveted = List.copyOf(line.coveted());
    for (Job job : coveted.stream().flatMap(Device::holders).distinct().toList()) {
      if (mayLend(job) && clock.nowMs() - job.activeAtMs >= IDLE_MS && job.lend(coveted)) {
        LOG.info("job {} is idle, and lends {} to an exclusive job", job.id(), job.lent.values());
        moves.relocate(job, Map.of());
      }
    }
  }

  private static boolean mayLend(Job job) {
    return !job.about.getCounted()
        && !job.about.getExclusive()
        && !job.isKept()
        && !job.parked
        && job.move == null
        && job.sessions.isEmpty();
  }

  private static boolean comesBack(Job job, Device device, Map<Device, Boolean> reserved) {
    return !job.sessionsOn(device).isEmpty()
        || (device.isExported() && Placement.isOpen(device, false, reserved));
  }
}
