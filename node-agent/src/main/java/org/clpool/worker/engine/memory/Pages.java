package org.clpool.worker.engine.memory;

import org.clpool.worker.os.Native;

/** A mapping of host memory that the worker owns. */
class Pages {
  final long address;
  final long size;
  private final int offset;

  /** The mapping starts {@code offset} bytes before {@code address}. */
  Pages(long address, long size, int offset) {
    this.offset = offset;
    this.address = address;
    this.size = size;
  }

  /** The id under which the shim knows this memory, or zero if it cannot map it. */
  long segment() {
    return 0;
  }

  void free() {
    Native.unmap(address - offset, offset + size);
  }
}
