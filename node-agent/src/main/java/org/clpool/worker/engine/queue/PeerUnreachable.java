package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;

/** A pull failed for want of a link, so the shim relays the bytes. */
public final class PeerUnreachable extends ClException {
  private static final long serialVersionUID = 1L;

  public PeerUnreachable(String address, Exception cause) {
    super(
        Cl.OUT_OF_RESOURCES, "cannot pull from the node at " + address + ": " + cause.getMessage());
  }
}
