package org.clpool.worker.engine.turn;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Which launches run in slices, of those that can: the setting CLPOOL_SLICING. */
public enum Slicing {
  /** The long ones, while other jobs use the device. */
  AUTO,
  /** All, for tests. */
  ALWAYS,
  NEVER;

  /** Reads the setting's value; none is {@link #AUTO}. */
  public static Slicing parse(@Nullable String value) {
    if (value == null || value.isBlank()) {
      return AUTO;
    }
    try {
      return valueOf(value.trim().toUpperCase(Locale.ROOT));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "CLPOOL_SLICING is \"" + value + "\"; set it to auto, always or never", e);
    }
  }
}
