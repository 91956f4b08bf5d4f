package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Area;
import org.jspecify.annotations.Nullable;

/** A write whose bytes came with the command. */
final class InlineWrite extends AreaOperation {
  /** Where the reader puts them. */
  final long bytes;

  private boolean done;

  InlineWrite(Area target) {
    super(target, /* blocks= */ false);
    bytes = stage(target.bytes());
  }

  @Override
  public boolean runWhileSwapped() {
    done = area.moveIfSwapped(true, bytes);
    return done;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    if (done) {
      queue.mark(event);
    } else if (event != null || !area.startFrom(bytes)) {
      area.move(queue, true, bytes, event);
    }
  }
}
