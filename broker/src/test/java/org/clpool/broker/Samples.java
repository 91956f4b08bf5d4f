package org.clpool.broker;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Property;
import org.clpool.proto.Register;

/** Messages for tests. */
public final class Samples {
  public static final long GIB = 1L << 30;

  private Samples() {}

  /** A node with a device for each letter: g is a GPU of 8 GiB, c a CPU of 2 GiB. */
  public static Register.Builder node(String name, String devices) {
    Register.Builder node =
        Register.newBuilder()
            .setName(name)
            .setInstance(ByteString.copyFromUtf8(name))
            .setAddress("127.0.0.1:1")
            .setBootId("boot-" + name)
            .putLabels("rack", name);
    for (int i = 0; i < devices.length(); i++) {
      boolean gpu = devices.charAt(i) == 'g';
      node.addDevices(
          ProbedDevice.newBuilder()
              .setIndex(i)
              .setDescription(
                  DeviceDescription.newBuilder()
                      .addProperties(number(0x1000, gpu ? 4 : 2))
                      .addProperties(number(0x101F, gpu ? 8 * GIB : 2 * GIB))
                      .addProperties(number(0x106A, i))
                      .addProperties(text(0x102B, gpu ? "Radeon <b>" : "pthread"))
                      .addProperties(
                          text(0x102C, gpu ? "Advanced Micro Devices, Inc." : "Intel"))));
    }
    return node;
  }

  public static DeviceRequest.Builder shared(int count) {
    return DeviceRequest.newBuilder().setCount(count);
  }

  public static DeviceRequest.Builder exclusive(int count) {
    return shared(count).setExclusive(true);
  }

  public static Property number(int query, long value) {
    byte[] bytes = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putLong(value).array();
    return Property.newBuilder().setName(query).setValue(ByteString.copyFrom(bytes)).build();
  }

  private static Property text(int query, String value) {
    return Property.newBuilder()
        .setName(query)
        .setValue(ByteString.copyFromUtf8(value + "\0"))
        .build();
  }
}
