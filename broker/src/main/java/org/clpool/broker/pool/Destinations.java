package org.clpool.broker.pool;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.clpool.proto.Tenant;
import org.jspecify.annotations.Nullable;

/** Chooses where the slots of a running job go, and changes nothing. */
final class Destinations {
  /**
   * @param to by slot, for those that have somewhere to go
   * @param stranded the devices of the others, each with the reason
   */
  record Plan(Map<Integer, Device> to, Map<Device, String> stranded) {}

  private final Job job;
  private final Tenant tenant;
  private final DeviceFilter allowed;
  private final Collection<Node> nodes;
  private final Predicate<Device> avoided;
  private final Map<Device, Boolean> reserved;

  /**
   * @param nodes those that may be chosen
   * @param avoided the devices to which the job has just failed to move
   * @param reserved as in {@link Placement}
   */
  Destinations(
      Job job,
      Tenant tenant,
      Collection<Node> nodes,
      Predicate<Device> avoided,
      Map<Device, Boolean> reserved) {
    this.job = job;
    this.tenant = tenant;
    this.allowed = DeviceFilter.of(tenant);
    this.nodes = nodes;
    this.avoided = avoided;
    this.reserved = reserved;
  }

  Plan plan(Set<Integer> moving) {
    Plan plan = new Plan(new TreeMap<>(), new LinkedHashMap<>());
    Map<Device, Integer> taken = new HashMap<>();
    job.slots.forEach(
        (slot, device) -> taken.merge(device, moving.contains(slot) ? 0 : 1, Integer::sum));
    Map<Node, Set<Node>> followed = new HashMap<>();
    job.slots.forEach(
        (slot, source) -> {
          if (moving.contains(slot)) {
            List<Device> like = like(source);
            List<Device> open = like.stream().filter(device -> obstacle(device) == null).toList();
            if (open.isEmpty()) {
              plan.stranded().put(source, explain(source, like));
            } else {
              Set<Node> siblings = followed.computeIfAbsent(source.node, node -> new HashSet<>());
              Device best = Collections.min(open, ranking(source, taken, siblings));
              plan.to().put(slot, best);
              taken.merge(best, 1, Integer::sum);
              siblings.add(best.node);
            }
          }
        });
    return plan;
  }

  /** The like devices that the job may have in place of one, best first. */
  List<Device> openFor(Device source) {
    return like(source).stream()
        .filter(device -> obstacle(device) == null)
        .sorted(ranking(source, Map.of(), Set.of()))
        .toList();
  }

  /** {@code siblings} are the nodes to which other slots of the source's node go. */
  private Comparator<Device> ranking(
      Device source, Map<Device, Integer> taken, Set<Node> siblings) {
    return Comparator.<Device, Boolean>comparing(device -> device.node.equals(source.node))
        // One session would become two.
        .thenComparing(device -> tenant.getSessionLimit() != 0 && !siblings.contains(device.node))
        .thenComparingInt(device -> taken.getOrDefault(device, 0))
        .thenComparing(job.slots::containsValue)
        .thenComparing(device -> device.facts.memoryBytes < source.facts.memoryBytes)
        .thenComparingInt(device -> device.load)
        .thenComparing(device -> !siblings.contains(device.node));
  }

  private List<Device> like(Device source) {
    return nodes.stream()
        .flatMap(node -> node.devices.values().stream())
        .filter(device -> !device.equals(source) && device.platform.equals(source.platform))
        .filter(device -> device.facts.isLike(source.facts))
        .toList();
  }

  private @Nullable String obstacle(Device device) {
    if (!allowed.allows(device)) {
      return "not allowed for tenant " + tenant.getName();
    }
    if (!device.node.takesJobs()) {
      return "on a node that is " + device.node.state();
    }
    if (avoided.test(device)) {
      return "tried in vain just now";
    }
    long minimum = job.about.getRequest().getMinMemoryBytes();
    if (minimum != 0
        && !job.holds(device)
        && Math.min(device.room(), device.facts.memoryBytes) < minimum) {
      return "short of the job's --min-memory";
    }
    boolean exclusive = job.about.getExclusive();
    if (job.holds(device) || Placement.isOpen(device, exclusive, reserved)) {
      return null;
    }
    if (device.admits(exclusive)) {
      return "kept for a waiting job";
    }
    return device.exclusive ? "held exclusively" : "busy with shared jobs";
  }

  private String explain(Device source, List<Device> like) {
    String start = source + " has nowhere to go: ";
    if (like.isEmpty()) {
      return start
          + (nodes.size() == 1 ? "node " + nodes.iterator().next().name : "the pool")
          + " has no other device of its model and driver ("
          + source.facts.name
          + ")";
    }
    Map<String, Integer> obstacles = new TreeMap<>();
    like.forEach(device -> obstacles.merge(String.valueOf(obstacle(device)), 1, Integer::sum));
    return start
        + "of the devices of its model and driver, "
        + obstacles.entrySet().stream()
            .map(
                kind -> kind.getValue() + (kind.getValue() == 1 ? " is " : " are ") + kind.getKey())
            .collect(Collectors.joining(", "));
  }
}
