package org.clpool.worker.engine.queue;

import org.clpool.proto.HandedBack;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;

/** Ends a command that the shim has asked back for a move. */
final class Recalled extends ClException {
  private static final long serialVersionUID = 1L;

  final HandedBack rest;

  Recalled(HandedBack rest) {
    super(Cl.OUT_OF_RESOURCES, "it was handed back for a move");
    this.rest = rest;
  }
}
