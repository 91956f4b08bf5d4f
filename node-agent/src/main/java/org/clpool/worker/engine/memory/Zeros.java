package org.clpool.worker.engine.memory;

import org.clpool.worker.os.Native;

/** Host memory that holds zeros and is never written, so that it takes up no pages. */
final class Zeros {
  static final int BYTES = Ring.CHUNK_BYTES;
  static final long ADDRESS = Native.map(-1, BYTES);

  private Zeros() {}
}
