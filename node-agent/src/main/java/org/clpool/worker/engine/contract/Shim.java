package org.clpool.worker.engine.contract;

import org.clpool.proto.ToShim;

/**
 * The program's end of a session, as the engine sees it. Messages arrive once and in order, however
 * often the connection breaks. Any thread but the reader may call.
 */
public interface Shim {
  /** Stands for a message whose sender holds memory back. */
  interface Loan {
    /** Blocks until the shim has taken the message in, or throws {@link SessionEnded}. */
    void awaitReturn();
  }

  /** Adds a message, with a copy of this payload, to what the next {@link #flush} sends. */
  void post(ToShim message, long payload, int size);

  /** Sends what was posted. It blocks while the shim has left too much unacknowledged. */
  void flush();

  default void send(ToShim message) {
    post(message, 0, 0);
    flush();
  }

  /**
   * Sends a part of a transfer from where it lies, and blocks until that has had its turn.
   *
   * @param ordinaryPages whether a socket may refer to the memory, which pinned memory forbids
   */
  Loan lend(ToShim message, long payload, int size, boolean ordinaryPages);

  /** Whether all that was lent has been returned. This one is for the reader alone. */
  boolean hasReturnedAll();

  /** Whether the shim can map this worker's memory. */
  boolean sharesMemory();

  /** Sends a descriptor to a shim that {@link #sharesMemory}, and closes it. */
  void pass(ToShim message, int descriptor);
}
