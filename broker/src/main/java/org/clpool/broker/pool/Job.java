package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.clpool.proto.SessionReport;
import org.clpool.proto.StoredJob;

/** A job and its lease. */
final class Job {
  /** What never changes: all but the tokens, the devices and whether it has lapsed. */
  final StoredJob about;

  /** In the order in which programs see them. */
  final List<Device> devices;

  final Map<Node, List<Device>> devicesByNode = new LinkedHashMap<>();

  /** The first opened the job. */
  final Set<String> tokenIds = new LinkedHashSet<>();

  final Set<Holder> holders = new HashSet<>();

  /** No list is empty. */
  final Map<Node, List<SessionReport>> sessions = new HashMap<>();

  /** Of its ended sessions. */
  final Tally traffic = new Tally();

  /** The devices that it was seen to allocate on, for the log. */
  final Set<Device> used = new LinkedHashSet<>();

  /** Whether a link to it went silent or was cut, so that it may live although nothing shows it. */
  boolean silent;

  /** How many of its holders lost their links in that way, and have not called again. */
  int missing;

  /** Until then it is kept with no holder and no session. */
  long keptUntilMs = Long.MIN_VALUE;

  /** Since when it has had no holder and only hung-up sessions; Long.MAX_VALUE if it has not. */
  long abandonedAtMs = Long.MAX_VALUE;

  long lapsedAtMs;

  /** The devices whose load counts this job. */
  private List<Device> loaded = List.of();

  /** By which its sessions name each device. They stay, wherever the device moves on its node. */
  private final Map<Device, Integer> numbers;

  /** {@code numbers} is in the order of {@link #devices}. */
  Job(StoredJob stored, Map<Device, Integer> numbers) {
    this.numbers = numbers;
    this.about = stored.toBuilder().clearDevices().clearTokenIds().clearLapsed().build();
    this.devices = List.copyOf(numbers.keySet());
    tokenIds.addAll(stored.getTokenIdsList());
    for (Device device : devices) {
      devicesByNode.computeIfAbsent(device.node, node -> new ArrayList<>()).add(device);
    }
  }

  String id() {
    return about.getId();
  }

  int numberOf(Device device) {
    return Objects.requireNonNull(numbers.get(device));
  }

  boolean isKept() {
    return !about.getKeptAs().isEmpty();
  }

  /** A holder that had lost its link has called again. */
  void returned() {
    missing = Math.max(0, missing - 1);
  }

  String opener() {
    return tokenIds.iterator().next();
  }

  List<SessionReport> allSessions() {
    return sessions.values().stream().flatMap(List::stream).toList();
  }

  void takeDevices() {
    for (Device device : devices) {
      device.jobs++;
      device.exclusive = about.getExclusive();
    }
    for (Node node : devicesByNode.keySet()) {
      node.jobs.add(this);
      node.rosterChanged = true;
    }
    weigh();
  }

  void freeDevices() {
    for (Device device : devices) {
      device.jobs--;
      device.exclusive = false;
    }
    for (Node node : devicesByNode.keySet()) {
      node.jobs.remove(this);
      node.rosterChanged = true;
    }
    load(List.of());
  }

  /**
   * A job that chose its devices loads them all. One that sees the whole pool loads those on which
   * it has memory, and until then its first, which is the one that most programs take.
   */
  void weigh() {
    Set<Device> allocated = new LinkedHashSet<>();
    sessions.forEach(
        (node, reports) -> {
          for (Device device : devicesByNode.getOrDefault(node, List.of())) {
            if (reports.stream().anyMatch(s -> Tally.memoryOn(device, s) > 0)) {
              allocated.add(device);
            }
          }
        });
    used.addAll(allocated);
    if (about.getCounted() || about.getExclusive()) {
      load(devices);
    } else {
      load(allocated.isEmpty() ? devices.subList(0, 1) : List.copyOf(allocated));
    }
  }

  StoredJob stored(boolean lapsed) {
    StoredJob.Builder stored = about.toBuilder().addAllTokenIds(tokenIds).setLapsed(lapsed);
    for (Device device : devices) {
      stored.addDevices(
          StoredJob.Device.newBuilder()
              .setNode(device.node.name)
              .setIndex(numberOf(device))
              .setId(device.id));
    }
    return stored.build();
  }

  private void load(List<Device> now) {
    loaded.forEach(device -> device.load--);
    now.forEach(device -> device.load++);
    loaded = now;
  }
}
