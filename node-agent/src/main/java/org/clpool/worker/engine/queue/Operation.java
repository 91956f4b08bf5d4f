package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/**
 * What a command does. The reader makes it, having checked it and retained what it uses. All else
 * happens on the thread that runs its queue.
 */
interface Operation {
  Object[] NOTHING = {};

  /**
   * Whether {@link #run} needs an idle queue, and returns only when the work is done. Otherwise it
   * enqueues the work, and the event stands for that.
   */
  default boolean blocks() {
    return false;
  }

  /** Whether {@link #run} may sleep in anything but a call to the shim. */
  default boolean sleeps() {
    return blocks();
  }

  /** Whether {@link #run} is sure not to wait for the device, as zeroing and some copies do. */
  default boolean enqueuesAtOnce() {
    return false;
  }

  /**
   * Among these is each {@code Memory} whose handle {@link #run} takes. They are held on the device
   * until the command has ended. One that {@link #blocks} sees to that itself.
   */
  default @Nullable Object[] uses() {
    return NOTHING;
  }

  /**
   * Does the work on the swapped memory, if it can, so that nobody is displaced for it. The queue
   * is idle. After that, {@link #run} only sees to the event.
   */
  default boolean runWhileSwapped() {
    return false;
  }

  /** What it asks of the device, if it needs a turn. Transfers need none. */
  default @Nullable Work work() {
    return null;
  }

  /** For {@link #work}: makes its memory ready, before the turn. It may block, and fail. */
  default void prepare() {}

  /** Throws a {@code ClException} if the command fails. */
  void run(NativeQueue queue, @Nullable NativeEvent event);

  /**
   * After {@link #run} has thrown: whether it may have changed memory. One that the driver takes or
   * refuses in a single call has not.
   */
  default boolean mayHaveWritten() {
    return false;
  }

  /** The host memory that it holds until it has ended. */
  default long stagedBytes() {
    return 0;
  }

  /** Posts what goes before the Done of a command that ended well. */
  default void postResults(Shim shim) {}

  /** Called once, after the Done and before the commands that follow. It may block. */
  void release();
}
