package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.clpool.proto.Activities;
import org.clpool.proto.Activity;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Rates;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Text;

/**
 * Turns sessions' reports into the activity of devices, tenants and jobs. It starts again with each
 * term; {@link UsageLedger} keeps what must last.
 */
final class Meters {
  private static final long CHART_MS = History.STEP_MS * History.STEPS;
  private static final long TENANT_KEPT_MS = 24 * 3600_000L;

  private final Map<String, Meter> byTenant = new TreeMap<>();
  private final Map<String, Meter> byJob = new TreeMap<>();
  private final Catalogue catalogue;
  private final Jobs jobs;
  private final Clock clock;

  Meters(Catalogue catalogue, Jobs jobs, Clock clock) {
    this.catalogue = catalogue;
    this.jobs = jobs;
    this.clock = clock;
  }

  /** The tenants that have a job, or were active lately. */
  Set<String> tenants() {
    return byTenant.keySet();
  }

  Meter ofTenant(String name) {
    return byTenant.getOrDefault(name, new Meter());
  }

  Meter ofJob(String id) {
    return byJob.getOrDefault(id, new Meter());
  }

  /** {@code isFirst} says that it came with the registration, after a time of no news. */
  void hear(Node node, Heartbeat heartbeat, boolean isFirst) {
    Map<ByteString, SessionReport> before = node.metered;
    node.metered = new HashMap<>();
    heartbeat.getSessionsList().forEach(session -> node.metered.put(session.getId(), session));
    for (var sessions : List.of(heartbeat.getSessionsList(), heartbeat.getEndedList())) {
      for (SessionReport session : sessions) {
        SessionReport last = before.get(session.getId());
        Map<Integer, Activity> known = last == null ? Map.of() : Activities.byDevice(last);
        Activities.byDevice(session)
            .forEach(
                (index, now) -> {
                  Activity more = Activities.since(known.getOrDefault(index, Activities.NONE), now);
                  if (!more.equals(Activities.NONE)) {
                    count(more, metersOf(session, node, index), node, isFirst && last == null);
                  }
                });
      }
    }
    node.meteredAtMs = clock.nowMs();
  }

  History history() {
    Map<String, Meter> byDevice = new TreeMap<>();
    for (Node node : catalogue.nodes()) {
      node.devices.values().forEach(device -> byDevice.put(device.toString(), device.meter));
    }
    return new History(history(byDevice), history(byTenant), history(byJob));
  }

  void tick() {
    long now = clock.nowMs();
    byJob
        .entrySet()
        .removeIf(
            job -> !jobs.runs(job.getKey()) && !job.getValue().wasActiveSince(now - CHART_MS));
    Set<String> present = new HashSet<>();
    jobs.running().forEach(job -> present.add(job.about.getTenant()));
    byTenant
        .entrySet()
        .removeIf(
            tenant ->
                !present.contains(tenant.getKey())
                    && !tenant.getValue().wasActiveSince(now - TENANT_KEPT_MS));
  }

  private void count(Activity more, Collection<Meter> meters, Node node, boolean isPast) {
    for (Meter meter : meters) {
      if (isPast) {
        meter.addPast(more);
      } else {
        meter.add(more, node.meteredAtMs, clock.nowMs());
      }
    }
  }

  /** A session's last report may come after its job has ended. */
  private List<Meter> metersOf(SessionReport session, Node node, int index) {
    List<Meter> meters = new ArrayList<>();
    meters.add(byTenant.computeIfAbsent(Text.harmless(session.getTenant(), 64), t -> new Meter()));
    meters.add(byJob.computeIfAbsent(Text.harmless(session.getJob(), 40), job -> new Meter()));
    Device device = node.devices.get(index);
    if (device != null) {
      meters.add(device.meter);
      if (jobs.runs(session.getJob())) {
        jobs.get(session.getJob(), null).activeOnAtMs.put(device, clock.nowMs());
      }
    }
    return meters;
  }

  private Map<String, List<Rates>> history(Map<String, Meter> meters) {
    Map<String, List<Rates>> history = new TreeMap<>();
    long now = clock.nowMs();
    meters.forEach(
        (name, meter) -> {
          if (meter.wasActiveSince(now - CHART_MS)) {
            history.put(name, meter.history(now));
          }
        });
    return history;
  }
}
