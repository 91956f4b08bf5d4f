package org.clpool.agent.memory;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceSwap;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.proto.Share;
import org.clpool.proto.Usage;

/**
 * Divides the memory of a node's cards among its sessions, and bounds the RAM that takes the rest.
 * One thread. Devices have the node's numbers here, unless a method says otherwise.
 */
public final class NodeMemory {
  /** How often {@link #tick} is due while a card is crowded. */
  public static final long TICK_MILLIS = 25;

  private final Map<Integer, CardMemory> cards = new HashMap<>();
  private final LongSupplier clockNanos;
  private final Consumer<Runnable> timer;
  private boolean ticking;

  /**
   * @param capacities each device's bytes
   * @param timer runs a task on this thread after {@link #TICK_MILLIS}
   */
  public NodeMemory(
      Map<Integer, Long> capacities,
      Swapping swapping,
      Function<String, Share> shares,
      LongSupplier clockNanos,
      Consumer<Runnable> timer) {
    this.clockNanos = clockNanos;
    this.timer = timer;
    SwapSpace swap = new SwapSpace(swapping.limitBytes());
    long now = clockNanos.getAsLong();
    capacities.forEach(
        (device, bytes) ->
            cards.put(device, new CardMemory(bytes, swap, shares, swapping.forced(), now)));
  }

  /**
   * @param devices the node's number for each of the session's
   */
  public Account open(String tenant, Map<Integer, Integer> devices, Consumer<RoomOrder> worker) {
    return new Account(tenant, devices, worker);
  }

  /** What a new job could allocate on each device. */
  public List<DeviceMemory> obtainable() {
    return ofEachCard(CardMemory::obtainableBytes);
  }

  /** What all new jobs could allocate together. */
  public List<DeviceMemory> unallocated() {
    return ofEachCard(CardMemory::unallocatedBytes);
  }

  private List<DeviceMemory> ofEachCard(ToLongFunction<CardMemory> bytes) {
    List<DeviceMemory> all = new ArrayList<>();
    cards.forEach(
        (device, card) ->
            all.add(
                DeviceMemory.newBuilder()
                    .setDevice(device)
                    .setBytes(bytes.applyAsLong(card))
                    .build()));
    return all;
  }

  private void tick() {
    ticking = false;
    long now = clockNanos.getAsLong();
    cards.values().stream().filter(CardMemory::isCrowded).forEach(card -> card.decide(now));
    keepTicking();
  }

  private void keepTicking() {
    if (!ticking && cards.values().stream().anyMatch(CardMemory::isCrowded)) {
      ticking = true;
      timer.accept(this::tick);
    }
  }

  /** One session's part. It comes to a card with its first report, so never to a processor. */
  public final class Account {
    private final String tenant;
    private final Map<Integer, Integer> devices;
    private final Consumer<RoomOrder> worker;
    private final Map<Integer, Occupant> occupants = new HashMap<>();
    private boolean closed;

    private Account(String tenant, Map<Integer, Integer> devices, Consumer<RoomOrder> worker) {
      this.tenant = tenant;
      this.devices = devices;
      this.worker = worker;
    }

    /** The report has the session's number for its device. */
    public void hear(RoomReport report) {
      Integer device = devices.get(report.getDevice());
      CardMemory card = device == null ? null : cards.get(device);
      if (card == null || closed) {
        return;
      }
      long now = clockNanos.getAsLong();
      Occupant occupant = occupants.get(device);
      if (occupant == null) {
        occupant = new Occupant(tenant, report.getDevice(), worker, now);
        occupants.put(device, occupant);
        card.add(occupant);
      }
      card.hear(occupant, report, now);
      keepTicking();
    }

    /** The worker is gone, and its memory with it. */
    public void close() {
      if (!closed) {
        closed = true;
        long now = clockNanos.getAsLong();
        cards.forEach(
            (device, card) -> {
              Occupant occupant = occupants.get(device);
              if (occupant != null) {
                card.remove(occupant, now);
                occupant.leave(now);
              }
            });
        keepTicking();
      }
    }

    public List<DeviceSwap> swap() {
      List<DeviceSwap> all = new ArrayList<>();
      occupants.forEach((device, occupant) -> all.add(occupant.swap().setDevice(device).build()));
      return all;
    }

    /** For how long the session has waited for room on a device. */
    public long waitingNanos(int device) {
      Occupant occupant = occupants.get(device);
      return occupant == null ? 0 : occupant.waitingNanos(clockNanos.getAsLong());
    }

    /** What its worker said up to a second ago, with no more on a card than it has room for now. */
    public Usage reconcile(Usage told) {
      Usage.Builder usage = told.toBuilder();
      for (DeviceMemory.Builder memory : usage.getMemoryBuilderList()) {
        Occupant occupant = occupants.get(memory.getDevice());
        if (occupant != null) {
          long swapped = occupant.swappedBytes;
          long most = swapped + occupant.roomBytes();
          memory.setBytes(Math.max(swapped, Math.min(memory.getBytes(), most)));
        }
      }
      return usage.build();
    }
  }
}
