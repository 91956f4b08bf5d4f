package org.clpool.worker.engine.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;
import org.clpool.proto.Addressing;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.driver.NativeSvm;
import org.clpool.worker.os.Native;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Whether a device's kernels can use the program's own pointers, and what programs are told. */
public final class Pointers {
  /** Where the shim picks addresses: far from where Linux, a JVM and the sanitizers put things. */
  public static final long FIRST_ADDRESS = 1L << 45;

  public static final long ADDRESS_BYTES = 1L << 43;
  public static final int PAGE_BYTES = 4096;

  static final String EXTENSION = "cl_intel_unified_shared_memory";
  static final int SVM_CAPABILITIES = 0x1053;

  private static final Logger LOG = LoggerFactory.getLogger(Pointers.class);
  private static final long COARSE_BUFFERS = 1;
  private static final long FINE_BUFFERS = 2;
  private static final int HOST_CAPABILITIES = 0x4190;
  private static final int DEVICE_CAPABILITIES = 0x4191;
  private static final int SINGLE_DEVICE_CAPABILITIES = 0x4192;
  private static final int CROSS_DEVICE_CAPABILITIES = 0x4193;
  private static final int SYSTEM_CAPABILITIES = 0x4194;
  private static final long ACCESS_WITH_ATOMICS = 3;

  private Pointers() {}

  /** Whether the driver has the calls of shared virtual memory. */
  static boolean areReported(Device device) {
    return device.driverVersion() >= 200
        && device.info(Cl.DEVICE_ADDRESS_BITS).number() == Long.SIZE
        && (device.info(SVM_CAPABILITIES).number() & COARSE_BUFFERS) != 0;
  }

  /** A CPU that works on the worker's own pages finds them at the worker's addresses. */
  public static boolean followHost(Device device) {
    return device.hasSvm() && device.isCpu() && device.isCoherent();
  }

  /** Tries each way out. */
  static Addressing survey(Device device, NativeContext context) {
    if (followHost(device) && hasRoomForShim()) {
      return Addressing.ADDRESSING_BY_SHIM;
    }
    try {
      if (device.hasSvm() && buffersShareStorage(context)) {
        return Addressing.ADDRESSING_BY_DRIVER;
      }
    } catch (ClException e) {
      LOG.info("Not offering shared virtual memory on {}: {}", device.id(), e.reason());
    }
    return Addressing.ADDRESSING_NONE;
  }

  /** The bit fields that a device with pointers answers, given its driver's SVM capabilities. */
  static Map<Integer, Long> capabilities(Addressing addressing, long reported) {
    return Map.of(
        SVM_CAPABILITIES,
        reported & (COARSE_BUFFERS | FINE_BUFFERS),
        HOST_CAPABILITIES,
        ACCESS_WITH_ATOMICS,
        DEVICE_CAPABILITIES,
        ACCESS_WITH_ATOMICS,
        SINGLE_DEVICE_CAPABILITIES,
        ACCESS_WITH_ATOMICS,
        CROSS_DEVICE_CAPABILITIES,
        addressing == Addressing.ADDRESSING_BY_SHIM ? ACCESS_WITH_ATOMICS : 0,
        SYSTEM_CAPABILITIES,
        0L);
  }

  /** Some processors have fewer address bits. */
  private static boolean hasRoomForShim() {
    boolean isMapped = Native.mapAt(FIRST_ADDRESS + ADDRESS_BYTES, PAGE_BYTES);
    if (isMapped) {
      Native.unmap(FIRST_ADDRESS + ADDRESS_BYTES, PAGE_BYTES);
    }
    return isMapped;
  }

  /** The worker moves an allocation's bytes through a buffer, which must be no copy of it. */
  private static boolean buffersShareStorage(NativeContext context) {
    NativeQueue queue = context.createQueue(false);
    try {
      long address = NativeSvm.allocate(context, PAGE_BYTES, 0);
      try {
        NativeMemory buffer = context.createBuffer(Cl.MEM_USE_HOST_PTR, PAGE_BYTES, address);
        try {
          // Twice, because a driver may take its copy at the first use.
          return readsBack(queue, address, buffer, 1) && readsBack(queue, address, buffer, 2);
        } finally {
          queue.drain();
          buffer.release();
        }
      } finally {
        NativeSvm.free(context, address);
      }
    } finally {
      queue.release();
    }
  }

  private static boolean readsBack(NativeQueue queue, long address, NativeMemory buffer, int mark) {
    ByteBuffer word = ByteBuffer.allocateDirect(Integer.BYTES).order(ByteOrder.nativeOrder());
    long host = Native.address(word.putInt(0, mark));
    NativeSvm.copy(queue, host, address, Integer.BYTES);
    word.putInt(0, 0);
    queue.transferBuffer(false, buffer, Box.range(0, Integer.BYTES), host, null);
    queue.finish();
    return word.getInt(0) == mark;
  }
}
