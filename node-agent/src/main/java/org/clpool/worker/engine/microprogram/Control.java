package org.clpool.worker.engine.microprogram;

import org.clpool.proto.MicroControl;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.os.Threads;

/** What the shim has said to a run: to stop, and how much of its sends it has consumed. */
final class Control {
  static final int MAX_PIECE_BYTES = 1 << 20;
  private static final int LEAST_PIECE_BYTES = 4 << 10;
  private static final long WINDOW_BYTES = 4 << 20;

  private volatile boolean cancelled;
  private long heldBytes;

  boolean isCancelled() {
    return cancelled;
  }

  /** For the reader. */
  synchronized void take(MicroControl message) {
    long consumed = message.getConsumedBytes();
    ProtocolViolation.require(
        consumed >= 0 && consumed <= heldBytes, "more is consumed than a micro-program has sent");
    heldBytes -= consumed;
    if (message.getCancel()) {
      cancelled = true;
    }
    notifyAll();
  }

  /** Blocks until the shim has room for a piece, or throws if the run is cancelled. */
  synchronized void reserve(int pieceBytes) {
    long cost = Math.max(pieceBytes, LEAST_PIECE_BYTES);
    while (heldBytes + cost > WINDOW_BYTES && !cancelled) {
      Threads.await(this);
    }
    throwIfCancelled();
    heldBytes += cost;
  }

  void throwIfCancelled() {
    if (cancelled) {
      throw Faults.cancelled();
    }
  }
}
