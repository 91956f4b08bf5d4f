package org.clpool.worker.engine.memory;

/**
 * Host memory that stands for a part of an area.
 *
 * @param offset counts the area's packed bytes
 * @param segment where the shim finds the same memory, or zero
 * @param lendable whether it is the buffer itself, in ordinary pages that a socket may refer to
 */
public record Window(
    long offset, long size, long address, long segment, long segmentOffset, boolean lendable) {
  public long end() {
    return offset + size;
  }
}
