package org.clpool.worker.engine.contract;

/**
 * Where a message's payload belongs. Nothing has changed until it has arrived, because a frame that
 * is cut short comes again. The reader runs one of the two tasks.
 */
public record Landing(long address, Runnable arrived, Runnable cutShort) {
  public Landing(long address, Runnable arrived) {
    this(address, arrived, () -> {});
  }
}
