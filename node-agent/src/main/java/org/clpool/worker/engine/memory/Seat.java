package org.clpool.worker.engine.memory;

/** Where a buffer or an image lies. Its {@link Residence}'s lock guards it. */
final class Seat {
  enum Place {
    NOWHERE,
    CARD,
    /** A thread is taking it onto or off the card. */
    MOVING,
    RAM
  }

  Place place = Place.NOWHERE;

  /** How many holds keep it on the card. */
  int pins;

  /** It gets no more pins, and goes when it has lost them all. */
  boolean leaving;

  /** A command is waiting for it, or for its companions. */
  boolean wanted;

  boolean canBePinned() {
    return place == Place.CARD && !leaving;
  }
}
