package org.clpool.worker.engine.turn;

import org.jspecify.annotations.Nullable;

/** What takes a device's time, and so needs a turn: a launch, a fill, or a copy on the device. */
public interface Work {
  /** Why slices are wanted. */
  enum Reason {
    /** Too little is known of how long it takes. */
    DOUBT,
    LENGTH,
    /** No work is too small. */
    FORCE
  }

  /** Work of one kind, by identity, is expected to take time in proportion to its size. */
  Object kind();

  /** Work-items or bytes. */
  double size();

  /** How many compute units it can keep busy, at most. */
  default double width() {
    return size();
  }

  /**
   * The work in slices, or null if it must run whole this time. It waits no longer than this for a
   * compiler.
   */
  default @Nullable Slices slices(long patienceNanos, Reason reason) {
    return null;
  }

  /** Unless it is zero, the work-groups before this one have run, so the work needs slices. */
  default long firstGroup() {
    return 0;
  }

  /** A fill or a copy. */
  record Bytes(Object kind, double size) implements Work {
    private static final Object FILL = new Object();
    private static final Object COPY = new Object();

    public static Work filled(long bytes) {
      return new Bytes(FILL, (double) bytes);
    }

    public static Work copied(long bytes) {
      return new Bytes(COPY, (double) bytes);
    }
  }
}
