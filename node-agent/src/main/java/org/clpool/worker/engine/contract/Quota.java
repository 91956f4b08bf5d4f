package org.clpool.worker.engine.contract;

/** The tenant's limit on device memory. Any thread may call. */
public interface Quota {
  /** Asks for memory, and blocks for the answer. Called only for devices that have a limit. */
  boolean reserveMemory(int device, long bytes);

  /** Gives back what {@link #reserveMemory} granted. */
  void returnMemory(int device, long bytes);
}
