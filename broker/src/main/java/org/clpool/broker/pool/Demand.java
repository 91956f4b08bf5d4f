package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.clpool.broker.access.Refusals;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.OpenJob;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Tenant;
import org.clpool.proto.Text;

/** What a new job asks for, within what its tenant may have. */
final class Demand {
  private static final int DEVICES_SHOWN = 6;

  private final OpenJob request;
  private final DeviceRequest wish;
  private final Tenant tenant;
  private final DeviceFilter wanted;
  private final DeviceFilter allowed;

  Demand(OpenJob request, Tenant tenant) {
    this.request = request;
    this.wish = request.getRequest();
    this.tenant = tenant;
    this.wanted = DeviceFilter.of(wish);
    this.allowed = DeviceFilter.of(tenant);
    if (wish.getCount() < 0) {
      throw Refusals.badRequest("no pool has that many devices");
    }
  }

  /** Zero is every device that can be had. */
  int count() {
    return wish.getCount();
  }

  int fewest() {
    return Math.max(1, count());
  }

  boolean exclusive() {
    return wish.getExclusive();
  }

  boolean hasRoom(Device device) {
    return wish.getMinMemoryBytes() == 0 || device.room() >= wish.getMinMemoryBytes();
  }

  boolean isHome(Node node) {
    // Containers of one machine have names of their own, but its boot id.
    return request.getBootId().isEmpty()
        ? !request.getHost().isEmpty() && request.getHost().equals(node.registration.getHost())
        : request.getBootId().equals(node.registration.getBootId());
  }

  /** The devices that would do, whether or not they can be had now. */
  List<Device> matching(Collection<Node> nodes) {
    List<Device> matching = new ArrayList<>();
    var verdicts = new IdentityHashMap<DeviceFacts, Boolean>();
    for (Node node : nodes) {
      if (allowed.allows(node) && wanted.allows(node)) {
        for (Device device : node.devices.values()) {
          if (verdicts.computeIfAbsent(device.facts, this::fits)
              && (wish.getIdsCount() == 0 || wish.getIdsList().contains(device.toString()))) {
            matching.add(device);
          }
        }
      }
    }
    return matching;
  }

  /** Says what was asked, why it cannot be had, and what is free. */
  RefusedException refusal(Collection<Node> nodes, Map<Device, Boolean> reserved, long waitedMs) {
    String asked = "asked for " + describe();
    if (nodes.isEmpty()) {
      return Refusals.notFound(asked + ", but the pool has no nodes. Start `clpool agent` on one");
    }
    List<Device> matching = matching(nodes);
    String free = " Free now: " + free(nodes, reserved) + ".";
    if (matching.size() < fewest()) {
      return Refusals.notFound(
          asked
              + ", but the pool has "
              + (matching.isEmpty() ? "none" : "only " + matching.size())
              + (allowed.conditions().isEmpty()
                  ? ""
                  : " that tenant " + tenant.getName() + " may use")
              + "."
              + free);
    }
    Map<String, Integer> states = new TreeMap<>();
    matching.forEach(device -> states.merge(state(device, reserved), 1, Integer::sum));
    return Refusals.busy(
        asked
            + (waitedMs > 0 ? " and waited " + Text.duration(waitedMs) : "")
            + ", but of "
            + Text.count(matching.size(), "such device")
            + ": "
            + states.entrySet().stream()
                .map(state -> state.getValue() + " " + state.getKey())
                .collect(Collectors.joining(", "))
            + "."
            + free
            + (waitedMs > 0 ? "" : " To queue, use --wait DURATION or CLPOOL_WAIT."));
  }

  private boolean fits(DeviceFacts device) {
    long memory = device.memoryWithin(tenant.getMemoryLimitBytes());
    return allowed.allows(device)
        && wanted.allows(device)
        && Long.compareUnsigned(memory, wish.getMinMemoryBytes()) >= 0;
  }

  private String describe() {
    List<String> conditions = new ArrayList<>(wanted.conditions());
    if (wish.getMinMemoryBytes() != 0) {
      conditions.add("at least " + Text.size(wish.getMinMemoryBytes()));
    }
    String noun = exclusive() ? "exclusive device" : "device";
    return (count() == 0 ? "any " + noun : Text.count(count(), noun))
        + (conditions.isEmpty() ? "" : " with " + String.join(", ", conditions));
  }

  private String state(Device device, Map<Device, Boolean> reserved) {
    if (!device.node.takesJobs()) {
      return "on a node that is " + device.node.state();
    }
    if (!device.admits(exclusive())) {
      return device.exclusive ? "held exclusively" : "busy with shared jobs";
    }
    if (!hasRoom(device)) {
      return "with only " + Text.size(device.room()) + " left";
    }
    return Placement.isOpen(device, exclusive(), reserved) ? "free" : "kept for a waiting job";
  }

  private String free(Collection<Node> nodes, Map<Device, Boolean> reserved) {
    List<Device> free =
        nodes.stream()
            .filter(allowed::allows)
            .flatMap(node -> node.devices.values().stream())
            .filter(d -> allowed.allows(d.facts) && Placement.isOpen(d, exclusive(), reserved))
            .toList();
    return free.isEmpty() ? "none" : Text.firstFew(free, DEVICES_SHOWN, ", ", this::offer);
  }

  private String offer(Device device) {
    DeviceFacts facts = device.facts;
    long room = Math.min(device.room(), facts.memoryWithin(tenant.getMemoryLimitBytes()));
    return "%s (%s, %s, %s)".formatted(device, facts.type.word(), facts.name, Text.size(room));
  }
}
