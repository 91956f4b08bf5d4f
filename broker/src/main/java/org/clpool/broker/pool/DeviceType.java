package org.clpool.broker.pool;

import java.util.Locale;

/** cl_device_type. */
enum DeviceType {
  GPU(1 << 2),
  ACCELERATOR(1 << 3),
  CPU(1 << 1),
  CUSTOM(1 << 4);

  private final long bit;

  DeviceType(long bit) {
    this.bit = bit;
  }

  /** A simulator may claim several types; the first that is declared here counts. */
  static DeviceType of(long bits) {
    for (DeviceType type : values()) {
      if ((bits & type.bit) != 0) {
        return type;
      }
    }
    return CUSTOM;
  }

  String word() {
    return name().toLowerCase(Locale.ROOT);
  }
}
