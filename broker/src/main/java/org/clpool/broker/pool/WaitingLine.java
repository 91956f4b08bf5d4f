package org.clpool.broker.pool;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.OpenJob;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Tenant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives devices to new jobs, first come first served. A later request passes a waiting one only
 * with devices that the waiting one does not count on.
 */
final class WaitingLine {
  /** How long a request waits, unasked, for a job whose processes seem to be gone. */
  static final long PATIENCE_MS = 1_000;

  /** After a term starts, how long all requests wait for the known nodes to call again. */
  static final long ROLL_CALL_MS = 1_500;

  /** And how long those wait that cannot be met without them. */
  private static final long RECOVERY_MS = 7_000;

  /** How long an exclusive request waits, unasked, for idle jobs to make way. */
  private static final long MAKING_WAY_MS = IdleJobs.IDLE_MS + 3_000;

  private static final Logger LOG = LoggerFactory.getLogger(WaitingLine.class);
  private static final int MAX_WAITING_PER_TENANT = 1024;
  private static final long MAX_WAIT_MS = Long.MAX_VALUE / 4;

  private record Waiter(
      Holder holder,
      OpenJob request,
      long sinceMs,
      long waitMs,
      Set<Device> coveted,
      CompletableFuture<Job> job) {}

  private final Map<Holder, Waiter> waiters = new LinkedHashMap<>();
  private final Map<Device, Boolean> reserved = new HashMap<>();
  private final Catalogue catalogue;
  private final Jobs jobs;
  private final Tenants tenants;
  private final Clock clock;
  private final long termStartMs;
  private boolean stale;
  private long nextDeadlineMs = Long.MAX_VALUE;
  private long refused;

  WaitingLine(Catalogue catalogue, Jobs jobs, Tenants tenants, Clock clock) {
    this.catalogue = catalogue;
    this.jobs = jobs;
    this.tenants = tenants;
    this.clock = clock;
    this.termStartMs = clock.nowMs();
  }

  int size() {
    return waiters.size();
  }

  long refused() {
    return refused;
  }

  /** See {@link Placement}. */
  Map<Device, Boolean> reserved() {
    serve();
    return reserved;
  }

  /** That happens with most heartbeats, and matters to few. */
  void roomChanged() {
    if (waiters.values().stream().anyMatch(w -> w.request().getRequest().getMinMemoryBytes() > 0)) {
      changed();
    }
  }

  /** The devices that exclusive requests wait for idle jobs to lend. */
  List<Device> coveted() {
    serve();
    return waiters.values().stream().flatMap(waiter -> waiter.coveted().stream()).toList();
  }

  /** Whether the term is young, and some known node has yet to tell of its sessions. */
  boolean isCallingTheRoll() {
    return clock.nowMs() < termStartMs + ROLL_CALL_MS && isRecovering();
  }

  boolean has(Holder holder) {
    return waiters.containsKey(holder);
  }

  CompletableFuture<Job> enter(Holder holder, OpenJob request) {
    serve();
    long asked = request.getRequest().getWaitMs();
    long waitMs = asked < 0 ? MAX_WAIT_MS : Math.min(asked, MAX_WAIT_MS);
    String tenant = holder.token().getTenant();
    if (waiters.keySet().stream().filter(h -> h.token().getTenant().equals(tenant)).count()
        >= MAX_WAITING_PER_TENANT) {
      throw Refusals.busy(
          "tenant " + tenant + " has " + MAX_WAITING_PER_TENANT + " jobs waiting; try later");
    }
    Waiter waiter =
        new Waiter(
            holder, request, clock.nowMs(), waitMs, new HashSet<>(), new CompletableFuture<>());
    if (!settle(waiter)) {
      waiters.put(holder, waiter);
    }
    return waiter.job();
  }

  void leave(Holder holder) {
    stale |= waiters.remove(holder) != null;
  }

  /** Notes that devices were freed, came or went. */
  void changed() {
    stale = true;
  }

  /** Goes through the line if anything has changed or anyone's time is up. */
  void serve() {
    if (!stale && clock.nowMs() < nextDeadlineMs) {
      return;
    }
    stale = false;
    nextDeadlineMs = Long.MAX_VALUE;
    reserved.clear();
    for (Iterator<Waiter> line = waiters.values().iterator(); line.hasNext(); ) {
      if (settle(line.next())) {
        line.remove();
      }
    }
  }

  /** Starts or refuses the job, or else reserves devices for it and returns false. */
  private boolean settle(Waiter waiter) {
    // Each node of a cluster job asks for it.
    Job kept = jobs.keptAs(waiter.holder().keptAs());
    if (kept != null) {
      waiter.job().complete(kept);
      return true;
    }
    long now = clock.nowMs();
    Tenant tenant = tenants.get(waiter.holder().token().getTenant());
    Demand demand = new Demand(waiter.request(), tenant);
    // A scheduler's leases are the administrator's own doing.
    boolean isOwn = waiter.holder().keptAs().isEmpty();
    if (demand.exclusive() && isOwn && tenant.getExclusiveForbidden()) {
      return refuse(
          waiter,
          Refusals.forbidden(
              "tenant "
                  + tenant.getName()
                  + " may not lease devices exclusively. Leave out --exclusive and"
                  + " CLPOOL_EXCLUSIVE, or ask an administrator"));
    }
    if (isCallingTheRoll()) {
      nextDeadlineMs = Math.min(nextDeadlineMs, termStartMs + ROLL_CALL_MS);
      return false;
    }
    List<Device> matching = demand.matching(catalogue.nodes());
    List<Device> chosen = Placement.choose(demand, matching, reserved);
    if (demand.exclusive() && awaitsIdleJobs(waiter, demand, matching, chosen)) {
      return false;
    }
    if (!chosen.isEmpty()) {
      long exclusiveMs = isOwn ? tenant.getExclusiveTimeLimitMs() : 0;
      waiter.job().complete(jobs.start(waiter.holder(), waiter.request(), chosen, exclusiveMs));
      return true;
    }
    long deadline =
        waiter.sinceMs() + Math.max(waiter.waitMs(), isAboutToFree(matching) ? PATIENCE_MS : 0);
    if (isRecovering()) {
      deadline = Math.max(deadline, termStartMs + RECOVERY_MS);
    }
    // Waiting does not mend a mistyped filter. An empty pool is only starting, though.
    boolean hopeless = matching.size() < demand.fewest() && !catalogue.nodes().isEmpty();
    if (hopeless || now >= deadline) {
      return refuse(waiter, demand.refusal(catalogue.nodes(), reserved, waiter.waitMs()));
    }
    nextDeadlineMs = Math.min(nextDeadlineMs, deadline);
    Placement.reserve(demand, matching, reserved);
    return false;
  }

  /** If so, it reserves their devices. {@code chosen} are those that could be had without. */
  private boolean awaitsIdleJobs(
      Waiter waiter, Demand demand, List<Device> matching, List<Device> chosen) {
    // A request for all devices does not leave with the first that are lent to it.
    boolean wantsMore = demand.count() == 0 && !waiter.coveted().isEmpty();
    waiter.coveted().clear();
    long deadline = waiter.sinceMs() + Math.max(waiter.waitMs(), MAKING_WAY_MS);
    if ((!chosen.isEmpty() && !wantsMore) || clock.nowMs() >= deadline) {
      return false;
    }
    List<Device> more = IdleJobs.choose(demand, matching, reserved);
    if (more.size() <= chosen.size()) {
      return false;
    }
    waiter.coveted().addAll(more);
    more.forEach(device -> reserved.put(device, true));
    nextDeadlineMs = Math.min(nextDeadlineMs, deadline);
    return true;
  }

  private boolean refuse(Waiter waiter, RefusedException refusal) {
    LOG.info("refused tenant {}: {}", waiter.holder().token().getTenant(), refusal.getMessage());
    refused++;
    waiter.job().completeExceptionally(refusal);
    return true;
  }

  private boolean isRecovering() {
    return clock.nowMs() < termStartMs + RECOVERY_MS
        && catalogue.nodes().stream().anyMatch(n -> !n.isUp() && n.instance.isEmpty());
  }

  /** One program of a script has exited and the next asks, before the node has said so. */
  private static boolean isAboutToFree(List<Device> devices) {
    return devices.stream()
        .map(device -> device.node)
        .distinct()
        .anyMatch(node -> node.jobs.stream().anyMatch(job -> job.holders.isEmpty()));
  }
}
