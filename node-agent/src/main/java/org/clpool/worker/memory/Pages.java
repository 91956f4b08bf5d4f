package org.clpool.worker.memory;

import org.clpool.worker.os.Native;

/** A mapping of host memory that the worker owns. */
class Pages {
  final long address;
  final long size;

  Pages(long address, long size) {
    this.address = address;
    this.size = size;
  }

  /** The id under which the shim knows this memory, or zero if it cannot map it. */
  long segment() {
    return 0;
  }

  void free() {
    Native.unmap(address, size);
  }
}
