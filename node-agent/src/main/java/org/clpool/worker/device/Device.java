package org.clpool.worker.device;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.ImageFormats;
import org.clpool.proto.ProbedDevice;
import org.clpool.worker.driver.Answer;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeDevice;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One of the node's devices, for the life of the process. Any thread may call. */
public final class Device {
  private static final Logger LOG = LoggerFactory.getLogger(Device.class);
  private static final long[] IMAGE_ACCESSES = {
    Cl.MEM_READ_WRITE, Cl.MEM_WRITE_ONLY, Cl.MEM_READ_ONLY, Cl.MEM_KERNEL_READ_AND_WRITE
  };

  private static final int HALF_PAGE_BYTES = 2048;

  private final int index;
  private final NativeDevice driver;
  private final int driverVersion;
  private final boolean mapsBuffers;
  private final boolean maySkipMaps;
  private final int pageOffset;
  private final long maxAllocationBytes;
  private final Queue<NativeQueue> idleQueues = new ConcurrentLinkedQueue<>();
  private @Nullable NativeContext context;
  private @Nullable Boolean coherent;

  private Device(int index, NativeDevice driver, PayloadPath path) {
    this.index = index;
    this.driver = driver;
    driverVersion = driver.version();
    boolean unified = info(Cl.DEVICE_HOST_UNIFIED_MEMORY).number() != 0;
    mapsBuffers = path == PayloadPath.MAPPED || (path == PayloadPath.AUTO && unified);
    maySkipMaps = path == PayloadPath.AUTO && unified && isCpu();
    long alignment = info(Cl.DEVICE_MEM_BASE_ADDR_ALIGN).number() / Byte.SIZE;
    pageOffset = maySkipMaps && alignment <= HALF_PAGE_BYTES ? HALF_PAGE_BYTES : 0;
    maxAllocationBytes = info(Cl.DEVICE_MAX_MEM_ALLOC_SIZE).number();
  }

  /** The devices that the pool can carry, each at its index. */
  public static List<Device> all(PayloadPath path) {
    List<Device> devices = new ArrayList<>();
    for (NativeDevice driver : NativeDevice.all()) {
      if (driver.version() >= 120) {
        devices.add(new Device(devices.size(), driver, path));
      } else {
        LOG.warn(
            "Not exporting {}: its driver is older than OpenCL 1.2 and cannot describe kernels",
            driver.info(Cl.DEVICE_NAME).text());
      }
    }
    return devices;
  }

  public int index() {
    return index;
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

  public long maxAllocationBytes() {
    return maxAllocationBytes;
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
  public synchronized NativeContext context() {
    if (context == null) {
      context = new NativeContext(driver);
    }
    return context;
  }

  /** A queue for work outside the order of the session's queues. Give it back idle. */
  public NativeQueue borrowQueue() {
    NativeQueue queue = idleQueues.poll();
    return queue != null ? queue : context().createQueue(false);
  }

  public void giveBack(NativeQueue queue) {
    idleQueues.add(queue);
  }

  public Description description() {
    return new Description(
        name -> Optional.of(info(name)).filter(answer -> !answer.refused()).map(Answer::bytes),
        driverVersion);
  }

  /** The device as the catalogue shows it. */
  public ProbedDevice probe() {
    DeviceDescription.Builder description =
        DeviceDescription.newBuilder()
            .addAllProperties(description().properties())
            .addAllPlatform(driver.platformProperties())
            .setTakesAnyOffset(takesAnyOffset());
    if (info(Cl.DEVICE_IMAGE_SUPPORT).number() != 0) {
      for (long access : IMAGE_ACCESSES) {
        if (access == Cl.MEM_KERNEL_READ_AND_WRITE && driverVersion < 200) {
          continue;
        }
        for (int type = Cl.MEM_OBJECT_IMAGE2D; type <= Cl.MEM_OBJECT_IMAGE1D_BUFFER; type++) {
          description.addImageFormats(
              ImageFormats.newBuilder()
                  .setAccess(access)
                  .setImageType(type)
                  .setFormats(carriedFormats(context().imageFormats(access, type))));
        }
      }
    }
    return ProbedDevice.newBuilder()
        .setIndex(index)
        .setPlatform(driver.platformName())
        .setDescription(description)
        .build();
  }

  private boolean takesAnyOffset() {
    try {
      NativeMemory parent = context().createBuffer(Cl.MEM_READ_WRITE, 2, 0);
      try {
        context().createSubBuffer(parent, Cl.MEM_READ_WRITE, 1, 1).release();
        return true;
      } finally {
        parent.release();
      }
    } catch (ClException refused) {
      return false;
    }
  }

  private static ByteString carriedFormats(byte[] all) {
    ByteBuffer formats = ByteBuffer.wrap(all).order(ByteOrder.LITTLE_ENDIAN);
    ByteBuffer carried = ByteBuffer.allocate(all.length).order(ByteOrder.LITTLE_ENDIAN);
    while (formats.hasRemaining()) {
      int order = formats.getInt();
      int type = formats.getInt();
      if (Pixels.bytes(order, type) != 0) {
        carried.putInt(order).putInt(type);
      }
    }
    return ByteString.copyFrom(carried.flip());
  }
}
