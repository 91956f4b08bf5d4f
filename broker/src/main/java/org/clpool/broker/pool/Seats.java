package org.clpool.broker.pool;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.Roll;
import org.clpool.proto.SeatRequest;

/** Counts each tenant's sessions over the pool, and grants those within its limit one by one. */
final class Seats {
  /** Sessions, and seats that were granted and are not yet sessions. */
  private final Map<String, Integer> takenByTenant = new HashMap<>();

  private final Jobs jobs;
  private final WaitingLine line;
  private final Tenants tenants;
  private final Clock clock;

  Seats(Jobs jobs, WaitingLine line, Tenants tenants, Clock clock) {
    this.jobs = jobs;
    this.line = line;
    this.tenants = tenants;
    this.clock = clock;
  }

  /** Takes a node's numbers of sessions by tenant, and all the seats that it still asks for. */
  void hear(Node node, Map<String, Integer> sessions, List<SeatRequest> requests) {
    node.seatsByTenant.forEach((tenant, n) -> takenByTenant.merge(tenant, -n, Integer::sum));
    node.seatsByTenant = new HashMap<>();
    sessions.forEach((tenant, n) -> take(node, tenant, n));
    Set<Long> earlier = node.seatsGranted;
    node.seatsGranted = new LinkedHashSet<>();
    requests.stream().filter(r -> earlier.contains(r.getId())).forEach(r -> grant(node, r));
    for (SeatRequest request : requests) {
      if (!earlier.contains(request.getId()) && isFree(request)) {
        grant(node, request);
      }
    }
    takenByTenant.values().removeIf(n -> n == 0);
  }

  void tell(Node node, Roll.Builder roll) {
    roll.addAllSeats(node.seatsGranted);
    takenByTenant.forEach(
        (tenant, all) -> {
          if (tenants.get(tenant).getSessionLimit() != 0) {
            roll.putSessionsElsewhere(tenant, all - node.seatsByTenant.getOrDefault(tenant, 0));
          }
        });
    for (Job job : jobs.moved()) {
      String tenant = job.about.getTenant();
      int leaving = roll.containsSessionsElsewhere(tenant) ? job.leavingSessions(clock.nowMs()) : 0;
      if (leaving > 0) {
        roll.putLeavingByJob(job.id(), leaving);
        roll.putLeavingByTenant(tenant, roll.getLeavingByTenantOrDefault(tenant, 0) + leaving);
      }
    }
  }

  /** A process that moves needs its new session before it can end the old. */
  private boolean isFree(SeatRequest request) {
    long limit = request.getLimit();
    int leaving = 0;
    boolean moves = false;
    for (Job job : jobs.moved()) {
      if (job.about.getTenant().equals(request.getTenant())) {
        int ofJob = job.leavingSessions(clock.nowMs());
        leaving += ofJob;
        moves |= ofJob > 0 && job.id().equals(request.getJob());
      }
    }
    long allowed = limit + (moves ? Math.min(leaving, limit) : 0);
    return tenants.get(request.getTenant()).getSessionLimit() == 0
        || (takenByTenant.getOrDefault(request.getTenant(), 0) < allowed
            && !line.isCallingTheRoll());
  }

  private void grant(Node node, SeatRequest request) {
    node.seatsGranted.add(request.getId());
    take(node, request.getTenant(), 1);
  }

  private void take(Node node, String tenant, int count) {
    node.seatsByTenant.merge(tenant, count, Integer::sum);
    takenByTenant.merge(tenant, count, Integer::sum);
  }
}
