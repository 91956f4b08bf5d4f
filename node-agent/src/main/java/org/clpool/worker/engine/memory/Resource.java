package org.clpool.worker.engine.memory;

import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.worker.engine.device.Device;

/**
 * An object of the session, on one device. Its id holds one reference, and so does all that uses
 * it, so an early Release frees nothing that a driver or a socket still touches.
 */
public abstract class Resource {
  private final Device device;
  private final AtomicInteger references = new AtomicInteger(1);
  private volatile boolean isGone;

  protected Resource(Device device) {
    this.device = device;
  }

  public final Device device() {
    return device;
  }

  /** For a caller that knows of another reference. */
  public final void retain() {
    references.incrementAndGet();
  }

  /** Retains the object unless it is gone. */
  public final boolean tryRetain() {
    return references.getAndUpdate(count -> count == 0 ? 0 : count + 1) != 0;
  }

  /** The last release calls the driver, and so may block. */
  public final void release() {
    if (references.decrementAndGet() == 0) {
      dispose();
      isGone = true;
    }
  }

  /** Whether the last release has returned. */
  final boolean isGone() {
    return isGone;
  }

  protected abstract void dispose();
}
