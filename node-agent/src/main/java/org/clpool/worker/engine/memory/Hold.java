package org.clpool.worker.engine.memory;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a command's memory on its device. A thread must close all its holds before it waits for
 * another, or for anything but the device. One thread.
 */
public final class Hold implements AutoCloseable {
  /** For a device that does not swap, or a command without memory. */
  public static final Hold NONE = new Hold(null, List.of());

  private final @Nullable Residence residence;
  private final List<Memory> roots;
  private boolean open = true;

  Hold(@Nullable Residence residence, List<Memory> roots) {
    this.residence = residence;
    this.roots = roots;
  }

  /** Whether some of the memory is to leave the card, so that long work should pause. */
  public boolean isWanted() {
    return residence != null && residence.isLeaving(roots);
  }

  /** Holds the memory again, if it was closed. It may wait long, and fail. */
  public void renew() {
    if (residence != null && !open) {
      residence.gather(roots, Gathering.Manner.WAITING);
      open = true;
    }
  }

  /** The device must have done with the memory. Closing twice is harmless. */
  @Override
  public void close() {
    if (residence != null && open) {
      open = false;
      residence.unpin(roots);
    }
  }
}
