package org.clpool.worker.engine.device;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.LongPredicate;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.Partition;
import org.clpool.proto.ProbedDevice;
import org.clpool.worker.driver.Answer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeDevice;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One of the node's devices, for the life of the process. Any thread may call. */
public final class Device {
  private static final Logger LOG = LoggerFactory.getLogger(Device.class);
  private static final int HALF_PAGE_BYTES = 2048;

  // A context takes from a few megabytes of a card to several hundred.
  private static final long LEAST_CONTEXT_BYTES = 16 << 20;
  private static final long MOST_CONTEXT_BYTES = 1 << 30;

  private final ProbedDevice listing;
  private final boolean mayOpen;
  private final NativeDevice driver;
  private final SubDevices subDevices;
  private final int driverVersion;
  private final boolean mapsBuffers;
  private final boolean maySkipMaps;
  private final int pageOffset;
  private final long maxAllocationBytes;
  private final boolean hasSvm;
  private final Queue<NativeQueue> idleQueues = new ConcurrentLinkedQueue<>();
  private @Nullable NativeContext context;
  private @Nullable Boolean coherent;
  private volatile LongPredicate makeRoom = bytes -> false;

  private Device(ProbedDevice listing, NativeDevice driver, PayloadPath path, boolean mayOpen) {
    this.listing = listing;
    this.mayOpen = mayOpen;
    this.driver = driver;
    subDevices = new SubDevices(driver);
    driverVersion = driver.version();
    boolean unified = info(Cl.DEVICE_HOST_UNIFIED_MEMORY).number() != 0;
    mapsBuffers = path == PayloadPath.MAPPED || (path == PayloadPath.AUTO && unified);
    maySkipMaps = path == PayloadPath.AUTO && unified && isCpu();
    long alignment = info(Cl.DEVICE_MEM_BASE_ADDR_ALIGN).number() / Byte.SIZE;
    pageOffset = maySkipMaps && alignment <= HALF_PAGE_BYTES ? HALF_PAGE_BYTES : 0;
    maxAllocationBytes = info(Cl.DEVICE_MAX_MEM_ALLOC_SIZE).number();
    hasSvm = Pointers.areReported(this);
  }

  /** The devices that the pool can carry, in the loader's order. It opens none. */
  public static List<Device> all(PayloadPath path) {
    List<NativeDevice> drivers = new ArrayList<>();
    List<ProbedDevice.Builder> listings = new ArrayList<>();
    for (NativeDevice driver : NativeDevice.all()) {
      if (driver.version() < 120) {
        LOG.warn(
            "Not exporting {}: its driver is older than OpenCL 1.2 and cannot describe kernels",
            driver.info(Cl.DEVICE_NAME).text());
        continue;
      }
      drivers.add(driver);
      listings.add(
          ProbedDevice.newBuilder()
              .setPlatform(driver.platformName())
              .setDescription(
                  DeviceDescription.newBuilder()
                      .addAllProperties(describe(driver).properties())
                      .addAllPlatform(driver.platformProperties())));
    }
    List<String> ids =
        DeviceIds.of(
            listings.stream()
                .map(l -> DeviceIds.marks(l.getPlatform(), l.getDescription()))
                .toList());
    List<Device> devices = new ArrayList<>();
    for (int i = 0; i < drivers.size(); i++) {
      ProbedDevice listing = listings.get(i).setIndex(i).setId(ids.get(i)).build();
      devices.add(new Device(listing, drivers.get(i), path, true));
    }
    return devices;
  }

  /** A twin that refuses to open a context, so that all work on it fails. */
  public Device closed() {
    return new Device(listing, driver, PayloadPath.RING, false);
  }

  /** See ProbedDevice.id. */
  public String id() {
    return listing.getId();
  }

  /** As __OPENCL_VERSION__ gives it. Programs may be told of a newer one. */
  public int driverVersion() {
    return driverVersion;
  }

  /** The driver's own answer, with nothing masked. */
  public Answer info(int name) {
    return driver.info(name);
  }

  public boolean isCpu() {
    return (driver.info(Cl.DEVICE_TYPE).number() & Cl.DEVICE_TYPE_CPU) != 0;
  }

  /** Whether its driver may be asked for shared virtual memory. */
  public boolean hasSvm() {
    return hasSvm;
  }

  /** Whether its memory is not the host's. */
  public boolean hasOwnMemory() {
    return !isCpu() && info(Cl.DEVICE_HOST_UNIFIED_MEMORY).number() == 0;
  }

  public long maxAllocationBytes() {
    return maxAllocationBytes;
  }

  /** Whether {@link Cl#MEM_ALLOW_UNRESTRICTED_SIZE} lifts that limit. It opens the context. */
  public boolean takesUnrestrictedSize() {
    return Survey.takesUnrestrictedSize(context());
  }

  /** What a program binary must have been built for. */
  public String identity() {
    return String.join(
        " | ",
        info(Cl.DEVICE_VENDOR).text(),
        info(Cl.DEVICE_NAME).text(),
        info(Cl.DEVICE_VERSION).text(),
        info(Cl.DRIVER_VERSION).text());
  }

  /** Whether large buffers lie in host memory, and payloads go straight into them. */
  public boolean mapsBuffers() {
    return mapsBuffers;
  }

  /** Whether the device works on such a buffer's host memory itself, and not on a copy. */
  public synchronized boolean isCoherent() {
    if (coherent == null) {
      coherent = mapsBuffers && CoherenceCheck.passes(this);
    }
    return coherent;
  }

  /** Whether that memory may be touched unmapped. Only a CPU is sure to share the host's caches. */
  public boolean skipsMaps() {
    return maySkipMaps && isCoherent();
  }

  /**
   * Where in a page such a buffer should start. Some processors copy ten times more slowly from the
   * start of a page to a few bytes into another, which is where malloc puts a large block.
   */
  public int pageOffset() {
    return pageOffset;
  }

  /** Opens the context on first use. */
  public NativeContext context() {
    for (long bytes = LEAST_CONTEXT_BYTES; ; bytes *= 2) {
      try {
        return openContext();
      } catch (ClException e) {
        boolean full = e.isShortage() || e.status() == Cl.OUT_OF_HOST_MEMORY;
        if (!full || bytes > MOST_CONTEXT_BYTES || !makeRoom.test(bytes)) {
          throw e;
        }
      }
    }
  }

  /** Says how to have some bytes of a card freed that is too full for a context, if they can be. */
  public void whenFull(LongPredicate makeRoom) {
    this.makeRoom = makeRoom;
  }

  public SubDevices subDevices() {
    return subDevices;
  }

  /** A queue for a session, on the sub-device that the steps lead to, if there are any. */
  public NativeQueue createQueue(List<Partition> part, boolean profiling) {
    return subDevices.createQueue(context(), part, profiling);
  }

  /** A queue for work outside the order of the session's queues. Give it back idle. */
  public NativeQueue borrowQueue() {
    NativeQueue queue = idleQueues.poll();
    return queue != null ? queue : context().createQueue(false);
  }

  public void giveBack(NativeQueue queue) {
    idleQueues.add(queue);
  }

  /** Lends a queue for some work, and waits until that has ended, even if a part of it fails. */
  public void perform(Consumer<NativeQueue> work) {
    NativeQueue queue = borrowQueue();
    try {
      work.accept(queue);
      queue.finish();
    } catch (RuntimeException e) {
      queue.drain();
      throw e;
    } finally {
      giveBack(queue);
    }
  }

  public Description description() {
    return describe(driver);
  }

  /** What can be said of it without a context. */
  public ProbedDevice listing() {
    return listing;
  }

  NativeContext newContext() {
    if (!mayOpen) {
      throw new ClException(
          Cl.INVALID_OPERATION, "the device stays closed until a session uses it");
    }
    return new NativeContext(driver);
  }

  private synchronized NativeContext openContext() {
    if (context == null) {
      context = newContext();
    }
    return context;
  }

  private static Description describe(NativeDevice driver) {
    return new Description(answersOf(driver), driver.version());
  }

  static IntFunction<Optional<byte[]>> answersOf(NativeDevice driver) {
    return name ->
        Optional.of(driver.info(name)).filter(answer -> !answer.refused()).map(Answer::bytes);
  }
}
