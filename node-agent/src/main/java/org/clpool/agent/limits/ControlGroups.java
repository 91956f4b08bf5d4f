package org.clpool.agent.limits;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives each tenant a control group of version 2, beneath one that is the agent's to manage. */
public final class ControlGroups implements Enforcer {
  /** Workers must not read here, where they would see other tenants' names and use. */
  public static final Path MOUNT = Path.of("/sys/fs/cgroup");

  private static final Logger LOG = LoggerFactory.getLogger(ControlGroups.class);
  private static final List<String> NEEDED = List.of("memory", "pids");
  private static final Duration RECENT = Duration.ofSeconds(5);

  /** The kernel's weights go up to 10,000, and tenants' to 1,000. */
  private static final int WEIGHT_FACTOR = 10;

  private static final class Group {
    int weight;
    long ramHits;
    long processHits;
    @Nullable String lastHit;
    long lastHitNanos;
  }

  private final Path parent;
  private final Bounds bounds;
  private final boolean weighs;
  private final Map<String, Group> groups = new HashMap<>();

  ControlGroups(Path parent, Bounds bounds) {
    this.parent = parent;
    this.bounds = bounds;
    try {
      weighs = passControllersOn(parent);
    } catch (IOException e) {
      throw UserException.of(
          "cannot use the control group "
              + parent
              + ", as --cgroup needs an empty one of version 2 that this user may write",
          e);
    }
  }

  /**
   * If this process's own group was delegated to it, moves the process into a part of that, and
   * gives another part for workers. Call it before starting any process.
   */
  public static Optional<Path> takeDelegated() {
    try {
      Path own = ownGroup();
      String pid = Long.toString(ProcessHandle.current().pid());
      if (own == null
          || !isDelegated(own)
          || !controllers(own).containsAll(NEEDED)
          || !Files.readAllLines(own.resolve("cgroup.procs")).equals(List.of(pid))) {
        return Optional.empty();
      }
      // A group that holds a process can pass no controller on.
      Files.writeString(Files.createDirectories(own.resolve("agent")).resolve("cgroup.procs"), pid);
      passControllersOn(own);
      return Optional.of(Files.createDirectories(own.resolve("workers")));
    } catch (IOException e) {
      LOG.warn("cannot use the agent's control group: {}", UserException.describe(e));
      return Optional.empty();
    }
  }

  /**
   * The lowest limit of this process's group and those above it. The JDK's own reader fails on some
   * nested containers.
   */
  static long ownRamLimitBytes() {
    long lowest = Long.MAX_VALUE;
    try {
      for (Path at = ownGroup(); at != null && at.startsWith(MOUNT); at = at.getParent()) {
        Path file = at.resolve("memory.max");
        String limit = Files.isReadable(file) ? Files.readString(file).strip() : "max";
        lowest = limit.equals("max") ? lowest : Math.min(lowest, Long.parseLong(limit));
      }
    } catch (IOException e) {
      LOG.warn("cannot read the agent's memory limit: {}", UserException.describe(e));
    }
    return lowest;
  }

  @Override
  public String means() {
    return weighs ? "control groups, with CPU weights" : "control groups, without CPU weights";
  }

  @Override
  public List<String> prepare(String tenant) throws IOException {
    Path directory = directory(tenant);
    if (!groups.containsKey(tenant)) {
      Files.createDirectories(directory);
      Files.writeString(directory.resolve("memory.max"), Long.toString(bounds.ramBytes()));
      Files.writeString(directory.resolve("pids.max"), Long.toString(bounds.processes()));
      Group group = new Group();
      // An earlier agent may have left it, with its counts.
      group.ramHits = count(tenant, "memory.events", "oom");
      group.processHits = count(tenant, "pids.events", "max");
      groups.put(tenant, group);
    }
    return List.of("--cgroup", directory.toString());
  }

  @Override
  public void review(Map<String, Set<Member>> tenants, ToIntFunction<String> weights)
      throws IOException {
    for (Map.Entry<String, Group> each : groups.entrySet()) {
      int weight = weights.applyAsInt(each.getKey()) * WEIGHT_FACTOR;
      if (weighs && weight != each.getValue().weight) {
        Files.writeString(directory(each.getKey()).resolve("cpu.weight"), Integer.toString(weight));
        each.getValue().weight = weight;
      }
      noteHits(each.getKey(), each.getValue());
    }
  }

  @Override
  public Optional<String> recentHit(String tenant) throws IOException {
    Group group = groups.get(tenant);
    if (group == null) {
      return Optional.empty();
    }
    noteHits(tenant, group);
    return Optional.ofNullable(isRecent(group) ? group.lastHit : null);
  }

  @Override
  public void forget(String tenant) throws IOException {
    groups.remove(tenant);
    Files.deleteIfExists(directory(tenant));
  }

  private void noteHits(String tenant, Group group) throws IOException {
    long ramHits = count(tenant, "memory.events", "oom");
    long processHits = count(tenant, "pids.events", "max");
    if (ramHits == group.ramHits && processHits == group.processHits) {
      return;
    }
    String hit = ramHits != group.ramHits ? bounds.ramPassed() : bounds.processesPassed();
    if (!isRecent(group)) {
      LOG.warn("a worker of tenant {} was held back: {}", Text.harmless(tenant), hit);
    }
    group.ramHits = ramHits;
    group.processHits = processHits;
    group.lastHit = hit;
    group.lastHitNanos = System.nanoTime();
  }

  private static boolean isRecent(Group group) {
    return group.lastHit != null && System.nanoTime() - group.lastHitNanos < RECENT.toNanos();
  }

  private long count(String tenant, String file, String event) throws IOException {
    return Files.readAllLines(directory(tenant).resolve(file)).stream()
        .filter(line -> line.startsWith(event + " "))
        .mapToLong(line -> Long.parseLong(line.substring(event.length() + 1)))
        .sum();
  }

  private Path directory(String tenant) {
    return parent.resolve(TenantLimits.fileName(tenant));
  }

  /** Returns whether the controller of CPU time is among them. */
  private static boolean passControllersOn(Path group) throws IOException {
    List<String> offered = controllers(group);
    if (!offered.containsAll(NEEDED)) {
      throw new IOException("it lacks the memory or the pids controller");
    }
    boolean hasCpu = offered.contains("cpu");
    Files.writeString(
        group.resolve("cgroup.subtree_control"), hasCpu ? "+memory +pids +cpu" : "+memory +pids");
    return hasCpu;
  }

  private static List<String> controllers(Path group) throws IOException {
    return List.of(Files.readString(group.resolve("cgroup.controllers")).strip().split(" ", -1));
  }

  /** Null on a host whose controllers are those of version 1. */
  private static @Nullable Path ownGroup() throws IOException {
    if (!Files.exists(MOUNT.resolve("cgroup.controllers"))) {
      return null;
    }
    return Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
        .filter(line -> line.startsWith("0::/"))
        .map(line -> MOUNT.resolve(line.substring("0::/".length())))
        .findFirst()
        .orElse(null);
  }

  /** Root may write to any group, so for root only systemd's mark counts. */
  private static boolean isDelegated(Path group) throws IOException {
    if (!Files.isWritable(group)) {
      return false;
    }
    return !Files.getAttribute(group, "unix:uid").equals(0)
        || Files.readAttributes(group, "user:*").containsKey("delegate");
  }
}
