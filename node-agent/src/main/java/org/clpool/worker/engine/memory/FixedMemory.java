package org.clpool.worker.engine.memory;

/** The storage of a buffer that the program's pointers lead into. It can never lie elsewhere. */
interface FixedMemory {
  /** Allocates it, and returns its address. It may block. */
  long open();

  /** Does nothing unless it is open. */
  void close();

  /** Whether it is the worker's own pages, which start as zeros. */
  boolean isHostMemory();
}
