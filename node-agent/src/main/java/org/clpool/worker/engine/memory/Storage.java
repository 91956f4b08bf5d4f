package org.clpool.worker.engine.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.clpool.proto.Assignment;
import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.RoomOrder;
import org.clpool.worker.driver.Answer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.Quota;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Gathering.Manner;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Where one session's memory comes from, and how much it holds. Any thread may call. */
public final class Storage {
  private static final Logger LOG = LoggerFactory.getLogger(Storage.class);

  /** Each segment costs both processes a mapping, and the worker a descriptor until it is used. */
  private static final int MAX_SEGMENTS = 2048;

  private static final int IDLE_RINGS = 2;

  private record Account(
      int number, long limitBytes, AtomicLong usedBytes, @Nullable Residence residence) {}

  private record RingKind(Device device, boolean shared) {}

  private final Quota quota;
  private final Shim shim;
  private final ObjectTable objects;
  private final Map<Device, Account> accounts = new ConcurrentHashMap<>();
  private final AtomicInteger segments = new AtomicInteger();
  private final AtomicLong lastSegmentId = new AtomicLong();
  private final Map<RingKind, ArrayDeque<Ring>> idleRings = new HashMap<>();
  private boolean trimmed;

  public Storage(
      Map<Device, DeviceRight> rights,
      Assignment.Swapping swapping,
      Quota quota,
      Shim shim,
      ObjectTable objects) {
    this.quota = quota;
    this.shim = shim;
    this.objects = objects;
    rights.forEach(
        (device, right) -> {
          Residence residence = null;
          if (swaps(device, swapping)) {
            residence = new Residence(right.getIndex(), quota::reportRoom, objects::sweep);
            device.whenFull(residence::clear);
          }
          accounts.put(
              device,
              new Account(
                  right.getIndex(), right.getMemoryLimitBytes(), new AtomicLong(), residence));
        });
  }

  /**
   * Brings a command's memory onto its device. It may wait long, and fail. What is no {@link
   * Memory} is passed over.
   */
  public Hold hold(Device device, @Nullable Object[] objects) {
    return Objects.requireNonNull(hold(device, objects, Manner.WAITING));
  }

  /** As {@link #hold}, for a thread that has holds: null in place of a wait or a failure. */
  public @Nullable Hold tryHold(Device device, @Nullable Object[] objects) {
    try {
      return hold(device, objects, Manner.AT_ONCE);
    } catch (ClException e) {
      LOG.debug("Trying again when earlier commands have freed their memory: {}", e.reason());
      return null;
    }
  }

  /** It does not block. */
  public void obey(RoomOrder order) {
    for (Account account : accounts.values()) {
      Residence residence = account.residence();
      if (residence != null && account.number() == order.getDevice()) {
        residence.obey(order);
      }
    }
  }

  /** What is allocated on each device. */
  public List<DeviceMemory> usedBytes() {
    List<DeviceMemory> used = new ArrayList<>();
    accounts.forEach(
        (device, account) ->
            used.add(
                DeviceMemory.newBuilder()
                    .setDevice(account.number())
                    .setBytes(account.usedBytes().get())
                    .build()));
    return used;
  }

  /** See Reply.free_kib. It may block. */
  public List<Long> freeKibibytes(Device device) {
    objects.sweep();
    Answer answer = device.info(Cl.DEVICE_GLOBAL_FREE_MEMORY_AMD);
    if (answer.refused()) {
      throw new ClException(Cl.INVALID_VALUE, "the node's driver does not tell its free memory");
    }
    Account account = account(device);
    long allowed =
        account.limitBytes() == 0
            ? Long.MAX_VALUE
            : (account.limitBytes() - account.usedBytes().get()) >> 10;
    LongBuffer free = ByteBuffer.wrap(answer.bytes()).order(ByteOrder.LITTLE_ENDIAN).asLongBuffer();
    return IntStream.range(0, free.limit()).mapToObj(i -> Math.min(free.get(i), allowed)).toList();
  }

  /** Frees the rings that no transfer uses, and keeps none from now on. */
  public synchronized void trim() {
    trimmed = true;
    idleRings.values().forEach(rings -> rings.forEach(Ring::free));
    idleRings.clear();
  }

  /** Null if the device does not swap. */
  @Nullable Residence residence(Device device) {
    return account(device).residence();
  }

  void reserve(Device device, long bytes) {
    Account account = account(device);
    if (account.limitBytes() != 0 || bytes >= Buffer.HOST_BACKED_BYTES) {
      // What the program has released must make room first.
      objects.sweep();
    }
    if (account.limitBytes() != 0 && !isGranted(account, bytes)) {
      throw new ClException(
          Cl.MEM_OBJECT_ALLOCATION_FAILURE,
          bytes
              + " more bytes would pass the tenant's limit of "
              + account.limitBytes()
              + " bytes on this device; release memory, or ask for a higher limit");
    }
    account.usedBytes().addAndGet(bytes);
  }

  private boolean isGranted(Account account, long bytes) {
    if (quota.reserveMemory(account.number(), bytes)) {
      return true;
    }
    objects.awaitRemovedMemory();
    return quota.reserveMemory(account.number(), bytes);
  }

  void giveBack(Device device, long bytes) {
    Account account = account(device);
    account.usedBytes().addAndGet(-bytes);
    if (account.limitBytes() != 0) {
      quota.returnMemory(account.number(), bytes);
    }
  }

  /**
   * Zeroed pages, which the shim can map too if the link and the limits allow it. If it cannot,
   * they start {@code offset} bytes into a page.
   */
  Pages allocate(long size, int offset) {
    Pages shared = allocateShared(size);
    if (shared != null) {
      return shared;
    }
    long address = Native.map(-1, offset + size);
    if (address == 0) {
      throw new ClException(
          Cl.MEM_OBJECT_ALLOCATION_FAILURE, "the node has no room for " + size + " more bytes");
    }
    return new Pages(address + offset, size, offset);
  }

  private @Nullable Pages allocateShared(long size) {
    if (!shim.sharesMemory()) {
      return null;
    }
    int descriptor = segments.incrementAndGet() <= MAX_SEGMENTS ? Native.sealedMemory(size) : -1;
    long address = descriptor < 0 ? 0 : Native.map(descriptor, size);
    if (address != 0) {
      return new SharedPages(
          address,
          size,
          descriptor,
          lastSegmentId.incrementAndGet(),
          shim,
          segments::decrementAndGet);
    }
    if (descriptor >= 0) {
      Native.close(descriptor);
    }
    segments.decrementAndGet();
    return null;
  }

  /** Never waits for another transfer's ring: two workers could then wait for each other. */
  Ring borrowRing(Device device, boolean forShim) {
    boolean shared = forShim && shim.sharesMemory();
    synchronized (this) {
      Ring idle = idle(device, shared).poll();
      if (idle != null) {
        return idle;
      }
    }
    Pages pages = shared ? allocateShared(Ring.BYTES) : null;
    if (pages != null) {
      try {
        return Ring.shared(device, pages);
      } catch (ClException e) {
        // Some drivers keep a copy of such pages on the card, and a full card must still be read.
        LOG.debug("Not sharing a ring with the shim: {}", e.reason());
      }
    }
    return Ring.pinned(device);
  }

  void giveBack(Ring ring) {
    synchronized (this) {
      ArrayDeque<Ring> idle = idle(ring.device(), ring.isShared());
      if (idle.size() < IDLE_RINGS && !trimmed) {
        idle.push(ring);
        return;
      }
    }
    ring.free();
  }

  private @Nullable Hold hold(Device device, @Nullable Object[] objects, Manner manner) {
    Residence residence = objects.length == 0 ? null : residence(device);
    return residence == null ? Hold.NONE : residence.hold(objects, manner);
  }

  private static boolean swaps(Device device, Assignment.Swapping swapping) {
    return !device.mapsBuffers()
        && (swapping == Assignment.Swapping.SWAPPING_ALL
            || (swapping == Assignment.Swapping.SWAPPING_CARDS && device.hasOwnMemory()));
  }

  private ArrayDeque<Ring> idle(Device device, boolean shared) {
    return idleRings.computeIfAbsent(new RingKind(device, shared), kind -> new ArrayDeque<>());
  }

  private Account account(Device device) {
    Account account = accounts.get(device);
    if (account == null) {
      throw new IllegalStateException("the session has no right to device " + device.id());
    }
    return account;
  }
}
