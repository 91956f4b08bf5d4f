package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.clpool.proto.SessionReport;
import org.clpool.proto.StoredJob;
import org.jspecify.annotations.Nullable;

/** A job and its lease. */
final class Job {
  /** What never changes, but that an exclusive lease may become a shared one. */
  StoredJob about;

  /** The devices that programs see, in their order, and where each is now. Two may share one. */
  final Map<Integer, Device> slots;

  /** The slots that are out of the lease for now; see {@link IdleJobs}. */
  final Map<Integer, Device> lent = new TreeMap<>();

  /** All that it holds: those of the slots, and those that sessions have yet to leave. */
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

  /** When it last had a session, or a process joined it. */
  long activeAtMs;

  /** When it last worked on each device, or waited for it. */
  final Map<Device, Long> activeOnAtMs = new HashMap<>();

  /** StoredJob.parked. */
  boolean parked;

  /** How often the {@link Balancer} has tried to move it. */
  int balancings;

  /** Lease.edition, and when it began: by the clock, and among the serials of rosters. */
  long edition;

  long movedAtMs;
  long movedAtSerial;

  /** The write of that edition. No ticket is signed for it before it is stored. */
  CompletableFuture<Void> placesSaved = CompletableFuture.completedFuture(null);

  @Nullable Move move;

  /** When it last failed to move to each device. */
  final Map<Device, Long> failedAtMs = new HashMap<>();

  /** The devices whose load counts this job. */
  private Collection<Device> loaded = List.of();

  /**
   * The devices that it holds, and the numbers by which its sessions name them. These stay,
   * wherever the device moves on its node.
   */
  private final Map<Device, Integer> numbers;

  Job(StoredJob stored, Map<Integer, Device> slots, Map<Device, Integer> numbers) {
    this.slots = new TreeMap<>(slots);
    this.numbers = numbers;
    about =
        stored.toBuilder()
            .clearDevices()
            .clearFormerDevices()
            .clearEdition()
            .clearMove()
            .clearTokenIds()
            .clearLapsed()
            .clearLentDevices()
            .clearParked()
            .build();
    edition = stored.getEdition();
    parked = stored.getParked();
    tokenIds.addAll(stored.getTokenIdsList());
    numbers.keySet().forEach(this::list);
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

  boolean holds(Device device) {
    return numbers.containsKey(device);
  }

  boolean isAt(int slot, @Nullable Device device) {
    return Objects.equals(slots.get(slot), device);
  }

  /** The devices of the lease on one node, each once. */
  List<Device> leasedOn(Node node) {
    return devicesByNode.getOrDefault(node, List.of()).stream()
        .filter(device -> edition == 0 || slots.containsValue(device))
        .toList();
  }

  List<Device> devicesOf(Collection<Integer> some) {
    return some.stream().map(slots::get).toList();
  }

  /** Those that it holds, but has no slot on. */
  List<Device> formerDevices() {
    Set<Device> leased = new HashSet<>(slots.values());
    return numbers.keySet().stream().filter(device -> !leased.contains(device)).toList();
  }

  /** Its sessions with a right to the device. */
  List<SessionReport> sessionsOn(Device device) {
    return sessions.getOrDefault(device.node, List.of()).stream()
        .filter(session -> session.getDevicesList().contains(device.id))
        .toList();
  }

  /** Whether it has memory there. */
  boolean uses(Device device) {
    return memoryOn(device) > 0;
  }

  long memoryOn(Device device) {
    return sessions.getOrDefault(device.node, List.of()).stream()
        .mapToLong(session -> Tally.memoryOn(device, session))
        .reduce(0, Tally::plus);
  }

  /** The part of its --min-memory that it has yet to allocate on a device that it loads. */
  long promisedOn(Device device) {
    long minimum = loaded.contains(device) ? about.getRequest().getMinMemoryBytes() : 0;
    return Math.max(0, minimum - memoryOn(device));
  }

  /** Whether its lease is exclusive, and the time for that is up. */
  boolean isOverdue(long wallMs) {
    return about.getExclusiveUntilMs() != 0 && wallMs >= about.getExclusiveUntilMs();
  }

  /** Makes its lease a shared one. The caller frees its devices first, if it runs. */
  void share() {
    about = about.toBuilder().clearExclusive().clearExclusiveUntilMs().build();
  }

  /** Takes its slots on these devices out of the lease, and returns whether it had any. */
  boolean lend(Collection<Device> devices) {
    Map<Integer, Device> going = new TreeMap<>(slots);
    going.values().retainAll(devices);
    lent.putAll(going);
    return slots.keySet().removeAll(going.keySet());
  }

  /** Whether the session has a right to no device of the lease. */
  boolean isSpent(Node node, SessionReport session) {
    return leasedOn(node).stream().noneMatch(d -> session.getDevicesList().contains(d.id));
  }

  /** Whether the node has reported its sessions since it learnt of this edition. */
  boolean isKnownTo(Node node) {
    return node.rosterSerial >= movedAtSerial;
  }

  /** How many of its sessions were told to leave, and may yet do so. */
  int leavingSessions(long nowMs) {
    int count = 0;
    for (Map.Entry<Node, List<SessionReport>> here : sessions.entrySet()) {
      Node node = here.getKey();
      for (SessionReport session : here.getValue()) {
        boolean asked = session.getEdition() < edition && nowMs - movedAtMs < Move.TIMEOUT_MS;
        boolean ends = (move != null || node.leaving || !node.isUp()) && isSpent(node, session);
        count += asked || ends ? 1 : 0;
      }
    }
    return count;
  }

  void takeDevices() {
    numbers.keySet().forEach(this::take);
    weigh();
  }

  void freeDevices() {
    numbers.keySet().forEach(this::free);
    devicesByNode.keySet().forEach(node -> node.jobs.remove(this));
    load(List.of());
  }

  /** Begins a new edition, in which these slots have other devices. It keeps the old ones too. */
  void relocate(Map<Integer, Device> places, long nowMs) {
    for (Device device : places.values()) {
      if (!holds(device)) {
        List<Integer> taken =
            devicesByNode.getOrDefault(device.node, List.of()).stream()
                .map(this::numberOf)
                .toList();
        int number = device.index;
        while (taken.contains(number)) {
          number++;
        }
        numbers.put(device, number);
        list(device);
        take(device);
      }
    }
    slots.putAll(places);
    lent.keySet().removeAll(places.keySet());
    edition++;
    movedAtMs = nowMs;
    devicesByNode.keySet().forEach(node -> node.rosterChanged = true);
    weigh();
  }

  /** Lets go of one of {@link #formerDevices}. */
  void giveUp(Device device) {
    numbers.remove(device);
    activeOnAtMs.remove(device);
    free(device);
    List<Device> neighbours = Objects.requireNonNull(devicesByNode.get(device.node));
    neighbours.remove(device);
    if (neighbours.isEmpty()) {
      devicesByNode.remove(device.node);
      sessions.remove(device.node);
      device.node.jobs.remove(this);
    }
    weigh();
  }

  /**
   * A job that chose its devices loads them all. One that sees the whole pool loads those on which
   * it has memory, and until then its first, which is the one that most programs take.
   */
  void weigh() {
    List<Device> allocated = numbers.keySet().stream().filter(this::uses).toList();
    used.addAll(allocated);
    if (about.getCounted() || about.getExclusive()) {
      load(List.copyOf(numbers.keySet()));
    } else {
      load(allocated.isEmpty() ? slots.values().stream().limit(1).toList() : allocated);
    }
  }

  StoredJob stored(boolean lapsed) {
    StoredJob.Builder stored =
        about.toBuilder()
            .addAllTokenIds(tokenIds)
            .setLapsed(lapsed)
            .setEdition(edition)
            .setParked(parked);
    slots.forEach((slot, device) -> stored.addDevices(stored(device).setSlot(slot)));
    lent.forEach((slot, device) -> stored.addLentDevices(stored(device).setSlot(slot)));
    formerDevices().forEach(device -> stored.addFormerDevices(stored(device)));
    if (move != null && !move.hasFailed() && !lapsed) {
      StoredJob.Move.Builder underWay =
          stored.getMoveBuilder().setCause(move.cause).setStartedMs(move.startedWallMs);
      move.from.forEach((slot, device) -> underWay.addFrom(stored(device).setSlot(slot)));
    }
    return stored.build();
  }

  private StoredJob.Device.Builder stored(Device device) {
    return StoredJob.Device.newBuilder()
        .setNode(device.node.name)
        .setIndex(numbers.getOrDefault(device, device.index))
        .setId(device.id);
  }

  private void list(Device device) {
    devicesByNode.computeIfAbsent(device.node, node -> new ArrayList<>()).add(device);
  }

  private void take(Device device) {
    device.jobs++;
    device.exclusive = about.getExclusive();
    device.node.jobs.add(this);
    device.node.rosterChanged = true;
  }

  private void free(Device device) {
    device.jobs--;
    device.exclusive = false;
    device.node.rosterChanged = true;
  }

  private void load(Collection<Device> now) {
    loaded.forEach(device -> device.load--);
    now.forEach(device -> device.load++);
    loaded = now;
  }
}
