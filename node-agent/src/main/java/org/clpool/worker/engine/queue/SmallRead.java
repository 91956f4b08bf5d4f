package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.jspecify.annotations.Nullable;

/** A read that joins a batch, and whose copied bytes go out in one write with the Done. */
final class SmallRead extends AreaOperation {
  static final int MAX_BYTES = 128 << 10;

  private final long command;
  private boolean done;

  SmallRead(long command, Area source) {
    super(source, /* blocks= */ false);
    this.command = command;
  }

  @Override
  public boolean runWhileSwapped() {
    done = area.moveIfSwapped(false, stage(area.bytes()));
    return done;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    if (done) {
      queue.mark(event);
    } else {
      area.move(queue, false, stage(area.bytes()), event);
    }
  }

  @Override
  public void postResults(Shim shim) {
    postStaged(shim, command);
  }
}
