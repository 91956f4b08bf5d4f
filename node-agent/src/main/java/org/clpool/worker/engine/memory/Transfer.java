package org.clpool.worker.engine.memory;

/**
 * An area's packed bytes as a series of windows, to be filled or to be sent. This hides the two
 * payload paths. One thread at a time may call, and any call may block.
 */
public interface Transfer extends AutoCloseable {
  /** How many windows the caller may hold at once. */
  int depth();

  /** Whether the windows are the buffer itself, which must then not change while one is held. */
  boolean isDirect();

  boolean hasNext();

  Window next();

  /** The oldest window that is held has been filled, or is no longer needed. */
  void done();

  /** After the last window: waits until the device has all, and throws if it failed. */
  void finish();

  /** Gives up the windows' memory, which nothing may touch any more. */
  @Override
  void close();
}
