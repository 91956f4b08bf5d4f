package org.clpool.worker.engine.program;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.device.Device;

/**
 * Judges work-group shapes by the driver's own limits. OpenCL has no call that only asks, and some
 * drivers abort on a launch that they should refuse.
 */
final class ShapeRules {
  final long computeUnits;
  private final long[] itemSizes;
  private final long groupSize;
  private final long localMemoryBytes;
  private final boolean nonUniform;
  private final boolean understatesKernels;

  ShapeRules(Device device) {
    computeUnits = device.info(Cl.DEVICE_MAX_COMPUTE_UNITS).number();
    itemSizes = sizes(device.info(Cl.DEVICE_MAX_WORK_ITEM_SIZES).bytes());
    groupSize = device.info(Cl.DEVICE_MAX_WORK_GROUP_SIZE).number();
    localMemoryBytes = device.info(Cl.DEVICE_LOCAL_MEM_SIZE).number();
    nonUniform =
        device.driverVersion() < 300
            ? device.driverVersion() >= 200
            : device.info(Cl.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).number() != 0;
    // NVIDIA's driver runs larger groups than CL_KERNEL_WORK_GROUP_SIZE, and programs rely on it.
    understatesKernels = device.info(Cl.DEVICE_EXTENSIONS).text().contains("cl_nv_");
  }

  /** Three size_t values, with zeros for those that the answer lacks. */
  static long[] sizes(byte[] answer) {
    long[] sizes = new long[3];
    ByteBuffer.wrap(Arrays.copyOf(answer, sizes.length * Long.BYTES))
        .order(ByteOrder.LITTLE_ENDIAN)
        .asLongBuffer()
        .get(sizes);
    return sizes;
  }

  void checkLocalMemory(long bytes) {
    if (bytes > localMemoryBytes) {
      throw new ClException(
          Cl.OUT_OF_RESOURCES,
          "the launch needs more than the device's " + localMemoryBytes + " bytes of local memory");
    }
  }

  void checkGroup(long[] global, long[] local, long kernelGroupSize, boolean mayBeNonUniform) {
    long limit = understatesKernels || kernelGroupSize == 0 ? groupSize : kernelGroupSize;
    long items = 1;
    for (int i = 0; i < local.length; i++) {
      if (local[i] <= 0 || local[i] > limit / items) {
        throw refuse(Cl.INVALID_WORK_GROUP_SIZE, local, "has not 1 to " + limit + " items");
      }
      items *= local[i];
    }
    for (int i = 0; i < local.length; i++) {
      if (local[i] > itemSizes[i]) {
        throw refuse(Cl.INVALID_WORK_ITEM_SIZE, local, "passes " + Arrays.toString(itemSizes));
      }
      if (!(nonUniform && mayBeNonUniform) && Long.remainderUnsigned(global[i], local[i]) != 0) {
        throw refuse(
            Cl.INVALID_WORK_GROUP_SIZE, local, "does not divide " + Arrays.toString(global));
      }
    }
  }

  static ClException refuse(int status, long[] local, String why) {
    return new ClException(status, "the work-group " + Arrays.toString(local) + " " + why);
  }
}
