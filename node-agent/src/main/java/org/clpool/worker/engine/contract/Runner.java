package org.clpool.worker.engine.contract;

/**
 * Runs what may block. The thread that hands the engine a message is "the reader": it checks, never
 * calls a driver and never waits.
 */
public interface Runner {
  /** For the reader: runs a task once all that has arrived is read. Equal tasks run once. */
  void defer(Runnable task);

  /** For the reader: runs a task that is in no hurry, after another that was deferred. */
  void deferChore(Runnable task);

  /**
   * For a deferred task that is about to sleep, or to take long. Without this call, what the shim
   * sends meanwhile may lie unread for some milliseconds.
   */
  void freeSocket();

  /** For how long a thread may poll before it sleeps. */
  long spinNanos();
}
