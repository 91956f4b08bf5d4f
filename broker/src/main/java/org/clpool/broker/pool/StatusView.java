package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceStatus;
import org.clpool.proto.DeviceSwap;
import org.clpool.proto.JobStatus;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Share;
import org.clpool.proto.Tenant;
import org.clpool.proto.TenantStatus;
import org.clpool.proto.Text;
import org.jspecify.annotations.Nullable;

/** The pool as an administrator sees it, or as one tenant does. Every name in it is harmless. */
record StatusView(Tenants tenants, Meters meters, long nowMs) {

  PoolStatus.Builder of(Collection<Node> nodes, Collection<Job> jobs, @Nullable Tenant tenant) {
    Tenant limits = tenant == null ? Tenant.getDefaultInstance() : tenant;
    DeviceFilter allowed = DeviceFilter.of(limits);
    PoolStatus.Builder status = PoolStatus.newBuilder();
    Set<Device> leased = new HashSet<>();
    for (Job job : jobs) {
      if (tenant == null || job.about.getTenant().equals(tenant.getName())) {
        status.addJobs(job(job));
        leased.addAll(job.slots.values());
      }
    }
    for (Node node : nodes) {
      List<Device> visible =
          node.devices.values().stream()
              .filter(d -> leased.contains(d) || allowed.allows(d))
              .toList();
      if (tenant == null || !visible.isEmpty()) {
        status.addNodes(node(node).setDevices(visible.size()));
        visible.forEach(device -> status.addDevices(device(device, limits)));
      }
    }
    Map<String, List<JobStatus>> byTenant = new TreeMap<>();
    for (String name : tenant == null ? meters.tenants() : Set.of(tenant.getName())) {
      byTenant.put(name, new ArrayList<>());
    }
    for (JobStatus job : status.getJobsList()) {
      byTenant.computeIfAbsent(job.getTenant(), name -> new ArrayList<>()).add(job);
    }
    byTenant.forEach((name, own) -> status.addTenants(tenant(name, own)));
    return status;
  }

  private TenantStatus tenant(String name, List<JobStatus> jobs) {
    Share share = Tenants.shareOf(tenants.get(name));
    long swapped =
        jobs.stream().mapToLong(job -> job.getActivity().getSwappedBytes()).reduce(0, Tally::plus);
    return TenantStatus.newBuilder()
        .setName(name)
        .setWeight(share.getWeight())
        .setPriority(share.getPriority())
        .setJobs(jobs.size())
        .setActivity(meters.ofTenant(name).status(nowMs, swapped))
        .build();
  }

  private static NodeStatus.Builder node(Node node) {
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setName(node.name)
            .setState(node.state())
            .setAddress(node.registration.getAddress())
            .setHost(Text.harmless(node.registration.getHost(), 100))
            .setSessions(node.sessions.size())
            .setTraffic(node.traffic.with(node.sessions));
    node.registration
        .getLabelsMap()
        .forEach(
            (key, value) -> status.putLabels(Text.harmless(key, 100), Text.harmless(value, 200)));
    status.setBounds(Text.harmless(node.registration.getBounds(), 500));
    node.registration.getWarningsList().forEach(w -> status.addWarnings(Text.harmless(w, 500)));
    return status;
  }

  private DeviceStatus device(Device device, Tenant limits) {
    long swapped = 0;
    for (SessionReport session : device.node.sessions) {
      swapped = Tally.plus(swapped, Tally.swappedFrom(device, session));
    }
    long memory = device.facts.memoryWithin(limits.getMemoryLimitBytes());
    String lease = device.exclusive ? "exclusive" : device.jobs > 0 ? "shared" : "free";
    return DeviceStatus.newBuilder()
        .setNode(device.node.name)
        .setIndex(device.index)
        .setName(device.facts.name)
        .setVendor(device.facts.vendor)
        .setType(device.facts.type.word())
        .setPlatform(Text.harmless(device.platform, 200))
        .setMemoryBytes(memory)
        .setMemoryUsedBytes(Math.min(Tally.resident(device), memory))
        .setComputeUnits(device.facts.computeUnits)
        .setState(device.node.takesJobs() ? lease : device.node.state())
        .setJobs(device.jobs)
        .setActivity(device.meter.status(nowMs, swapped))
        .build();
  }

  private JobStatus job(Job job) {
    List<SessionReport> sessions = job.allSessions();
    long swapped =
        sessions.stream()
            .flatMap(session -> session.getSwapList().stream())
            .mapToLong(DeviceSwap::getHeldBytes)
            .reduce(0, Tally::plus);
    return JobStatus.newBuilder()
        .setId(job.id())
        .setTenant(job.about.getTenant())
        .setTokenId(job.opener())
        .setKeptAs(job.about.getKeptAs())
        .setProgram(job.about.getProgram())
        .setHost(job.about.getHost())
        .setExclusive(job.about.getExclusive())
        .setExclusiveUntilMs(job.about.getExclusiveUntilMs())
        .addAllDevices(job.slots.values().stream().map(Device::toString).toList())
        .setStartedMs(job.about.getStartedMs())
        .setSessions(sessions.size())
        .setMemoryUsedBytes(
            sessions.stream()
                .flatMap(session -> session.getUsage().getMemoryList().stream())
                .map(DeviceMemory::getBytes)
                .reduce(0L, Tally::plus))
        .setTraffic(job.traffic.with(sessions))
        .setActivity(meters.ofJob(job.id()).status(nowMs, swapped))
        .build();
  }
}
