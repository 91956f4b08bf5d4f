package org.clpool.worker.engine.device;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.proto.Addressing;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.ImageFormats;
import org.clpool.proto.ProbedDevice;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeMemory;

/** Finds out what only a context can tell about a device. */
public final class Survey {
  private static final long[] IMAGE_ACCESSES = {
    Cl.MEM_READ_WRITE, Cl.MEM_WRITE_ONLY, Cl.MEM_READ_ONLY, Cl.MEM_KERNEL_READ_AND_WRITE
  };

  private Survey() {}

  /** The device as the catalogue shows it. Its context is closed again when this returns. */
  public static ProbedDevice of(Device device) {
    ProbedDevice.Builder probed = device.listing().toBuilder();
    NativeContext context = device.newContext();
    try {
      DeviceDescription.Builder description = probed.getDescriptionBuilder();
      Addressing addressing = Pointers.survey(device, context);
      description.setAddressing(addressing).clearProperties();
      description.addAllProperties(device.description().with(addressing).properties());
      description.setTakesAnyOffset(takesAnyOffset(context));
      description.setTakesUnrestrictedSize(takesUnrestrictedSize(context));
      if (device.info(Cl.DEVICE_IMAGE_SUPPORT).number() != 0) {
        addImageFormats(description, context, device.driverVersion());
      }
      return probed.build();
    } finally {
      context.release();
    }
  }

  /** No extension announces the flag. */
  static boolean takesUnrestrictedSize(NativeContext context) {
    try {
      context.createBuffer(Cl.MEM_READ_WRITE | Cl.MEM_ALLOW_UNRESTRICTED_SIZE, 1, 0).release();
      return true;
    } catch (ClException refused) {
      return false;
    }
  }

  private static void addImageFormats(
      DeviceDescription.Builder description, NativeContext context, int driverVersion) {
    for (long access : IMAGE_ACCESSES) {
      if (access == Cl.MEM_KERNEL_READ_AND_WRITE && driverVersion < 200) {
        continue;
      }
      for (int type = Cl.MEM_OBJECT_IMAGE2D; type <= Cl.MEM_OBJECT_IMAGE1D_BUFFER; type++) {
        description.addImageFormats(
            ImageFormats.newBuilder()
                .setAccess(access)
                .setImageType(type)
                .setFormats(carriedFormats(context.imageFormats(access, type))));
      }
    }
  }

  private static boolean takesAnyOffset(NativeContext context) {
    try {
      NativeMemory parent = context.createBuffer(Cl.MEM_READ_WRITE, 2, 0);
      try {
        context.createSubBuffer(parent, Cl.MEM_READ_WRITE, 1, 1).release();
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
