package org.clpool.agent.memory;

import java.util.ArrayList;
import java.util.List;

/** The RAM that a node lends to all its cards together. */
final class SwapSpace {
  final long limitBytes;
  final List<CardMemory> cards = new ArrayList<>();

  SwapSpace(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** What no worker is using, or has been allowed to use. */
  long freeBytes() {
    return limitBytes - cards.stream().mapToLong(CardMemory::chargedBytes).sum();
  }

  /** What the other cards leave of the limit, however their sessions take turns. */
  long leftFor(CardMemory card) {
    return limitBytes
        - cards.stream()
            .filter(other -> !other.equals(card))
            .mapToLong(CardMemory::neededBytes)
            .sum();
  }
}
