package org.clpool.worker.engine.contract;

import org.clpool.proto.RoomReport;

/** The tenant's limit on device memory, and the session's room on cards. Any thread may call. */
public interface Quota {
  /** Asks for memory, and blocks for the answer. Called only for devices that have a limit. */
  boolean reserveMemory(int device, long bytes);

  /** Gives back what {@link #reserveMemory} granted. */
  void returnMemory(int device, long bytes);

  /** Called only if the session's Assignment has it swap. */
  default void reportRoom(RoomReport report) {}
}
