package org.clpool.agent.limits;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import org.clpool.proto.Text;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands in for control groups. The kernel's resource limits count for one process or one user, so
 * this adds up each tenant's use from /proc, and ends the largest worker of a tenant that has too
 * much. Resource limits only catch what grows too fast for that.
 *
 * <p>If all tenants together fill the node, the one that has most for its weight loses a worker.
 * The kernel would kill the largest process, and spare a tenant with many small ones.
 */
final class Census implements Enforcer {
  private static final Logger LOG = LoggerFactory.getLogger(Census.class);

  /** RLIMIT_DATA also counts what is never touched, such as most of each thread's stack. */
  private static final long UNTOUCHED_BYTES =
      (1L << 30) + (32L << 20) * Runtime.getRuntime().availableProcessors();

  /** So that the census sees the bound passed, and can say so. */
  private static final long SPARE_PROCESSES = 256;

  private record Use(long ramBytes, long processes) {
    static final Use NONE = new Use(0, 0);

    Use plus(Use other) {
      return new Use(ramBytes + other.ramBytes, processes + other.processes);
    }
  }

  private final Bounds bounds;
  private Set<Long> lastGroups = Set.of();

  /** Processes of no worker. None can join a worker's group, so they need not be read again. */
  private Set<String> strangers = Set.of();

  /**
   * A driver that forks its linker seems twice as large for a moment, so RAM must stay too high.
   */
  private Set<String> suspects = Set.of();

  Census(Bounds bounds) {
    this.bounds = bounds;
  }

  @Override
  public String means() {
    return "resource limits and the agent's own count, without CPU weights";
  }

  @Override
  public List<String> prepare(String tenant) {
    List<String> options =
        new ArrayList<>(
            List.of("--processes", Long.toString(bounds.processes() + SPARE_PROCESSES)));
    // By default a program may still allocate more than it ever touches.
    if (bounds.isRamChosen()) {
      options.addAll(List.of("--data", Long.toString(bounds.ramBytes() + UNTOUCHED_BYTES)));
    }
    return options;
  }

  @Override
  public void review(Map<String, Set<Member>> tenants, ToIntFunction<String> weights) {
    Set<String> earlier = suspects;
    suspects = new HashSet<>();
    // Spares alone do not grow, and an idle node is left in peace.
    if (tenants.values().stream().flatMap(Set::stream).noneMatch(Member::isServing)) {
      return;
    }
    Set<Long> groups = new HashSet<>();
    tenants.values().forEach(members -> members.forEach(member -> groups.add(member.pid())));
    groups.remove(0L);
    Map<Long, Use> uses = measure(groups);
    ToLongFunction<Member> ram = m -> uses.getOrDefault(m.pid(), Use.NONE).ramBytes();
    Map<String, Long> ramByTenant = new HashMap<>();
    tenants.forEach((t, members) -> ramByTenant.put(t, members.stream().mapToLong(ram).sum()));
    String greediest =
        Collections.max(
                ramByTenant.entrySet(),
                Comparator.comparingLong(t -> t.getValue() / weights.applyAsInt(t.getKey())))
            .getKey();
    boolean isFull = uses.values().stream().mapToLong(Use::ramBytes).sum() > bounds.nodeRamBytes();
    tenants.forEach(
        (tenant, members) -> {
          boolean hasTooMuch = ramByTenant.getOrDefault(tenant, 0L) > bounds.ramBytes();
          ToLongFunction<Member> processes = m -> uses.getOrDefault(m.pid(), Use.NONE).processes();
          if (members.stream().mapToLong(processes).sum() > bounds.processes()) {
            stopLargest(tenant, members, processes, bounds.processesPassed());
          } else if (hasTooMuch || (isFull && tenant.equals(greediest))) {
            suspects.add(tenant);
            if (earlier.contains(tenant)) {
              stopLargest(
                  tenant, members, ram, hasTooMuch ? bounds.ramPassed() : bounds.nodeRamPassed());
            }
          }
        });
  }

  private static void stopLargest(
      String tenant, Collection<Member> members, ToLongFunction<Member> size, String why) {
    Member largest = members.stream().max(Comparator.comparingLong(size)).orElseThrow();
    LOG.warn("ending worker {} of tenant {}: {}", largest.pid(), Text.harmless(tenant), why);
    largest.stop(why);
  }

  private Map<Long, Use> measure(Set<Long> groups) {
    Set<String> known = groups.equals(lastGroups) ? strangers : Set.of();
    lastGroups = groups;
    strangers = new HashSet<>();
    Map<Long, Use> uses = new HashMap<>();
    for (String name : Objects.requireNonNullElse(new File("/proc").list(), new String[0])) {
      if (known.contains(name) || !Character.isDigit(name.charAt(0))) {
        strangers.add(name);
        continue;
      }
      try {
        // The process's own name is on one line, whatever it holds.
        String status = Files.readString(Path.of("/proc", name, "status"), ISO_8859_1);
        long pid = Long.parseLong(name);
        long group = groups.contains(pid) ? pid : field(status, "NSpgid");
        if (groups.contains(group)) {
          long kib = field(status, "RssAnon") + field(status, "RssShmem");
          uses.merge(group, new Use(kib * 1024, field(status, "Threads")), Use::plus);
        } else {
          strangers.add(name);
        }
      } catch (IOException ended) {
        // It uses nothing any more.
      }
    }
    return uses;
  }

  /** The first number of a line, or zero where a process that has ended lacks the line. */
  private static long field(String status, String name) {
    int start = status.indexOf("\n" + name + ":");
    if (start < 0) {
      return 0;
    }
    String line = status.substring(start + name.length() + 2, status.indexOf('\n', start + 1));
    return Long.parseLong(line.strip().split("\\s", 2)[0]);
  }
}
