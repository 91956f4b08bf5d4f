package org.clpool.worker.engine.device;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How bulk bytes get between a socket and a device: the setting CLPOOL_PAYLOAD_PATH. */
public enum PayloadPath {
  /** Mapped where the device shares the host's memory, else the ring. */
  AUTO,
  /** Straight into and out of the buffer, which the driver maps for each transfer. */
  MAPPED,
  /** Through a ring of pinned chunks. */
  RING;

  /** Reads the setting's value; none is {@link #AUTO}. */
  public static PayloadPath parse(@Nullable String value) {
    if (value == null || value.isBlank()) {
      return AUTO;
    }
    try {
      return valueOf(value.trim().toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "CLPOOL_PAYLOAD_PATH is \"" + value + "\"; set it to auto, mapped or ring", e);
    }
  }
}
