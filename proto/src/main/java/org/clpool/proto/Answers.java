package org.clpool.proto;

import com.google.protobuf.ByteString;

/** A device's answers to clGetDeviceInfo. One that is missing is empty, or zero. */
public final class Answers {
  public static final int TYPE = 0x1000;
  public static final int NAME = 0x102B;
  public static final int VENDOR = 0x102C;

  private Answers() {}

  public static ByteString value(DeviceDescription device, int query) {
    return device.getPropertiesList().stream()
        .filter(property -> property.getName() == query)
        .map(Property::getValue)
        .findFirst()
        .orElse(ByteString.EMPTY);
  }

  /** Unsigned, and at most Long.MAX_VALUE. */
  public static long number(DeviceDescription device, int query) {
    ByteString bytes = value(device, query);
    long number = 0;
    for (int i = Math.min(bytes.size(), Long.BYTES) - 1; i >= 0; i--) {
      number = number << 8 | (bytes.byteAt(i) & 0xFF);
    }
    return number < 0 ? Long.MAX_VALUE : number;
  }

  public static String text(DeviceDescription device, int query) {
    return value(device, query).toStringUtf8().split("\0", -1)[0].strip();
  }
}
