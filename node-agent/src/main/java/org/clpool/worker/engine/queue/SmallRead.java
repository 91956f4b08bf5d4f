package org.clpool.worker.engine.queue;

import org.clpool.proto.Data;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.jspecify.annotations.Nullable;

/** A read that joins a batch, and whose copied bytes go out in one write with the Done. */
final class SmallRead extends AreaOperation {
  static final int MAX_BYTES = 128 << 10;

  private final long command;
  private long bytes;
  private boolean done;

  SmallRead(long command, Area source) {
    super(source);
    this.command = command;
  }

  @Override
  public boolean runWhileSwapped() {
    done = area.moveIfSwapped(false, staged());
    return done;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    if (done) {
      queue.mark(event);
    } else {
      area.move(queue, false, 0, area.bytes(), staged(), event);
    }
  }

  @Override
  public void postResults(Shim shim) {
    Data.Builder data = Data.newBuilder().setCommand(command).setSize(area.bytes());
    shim.post(ToShim.newBuilder().setData(data).build(), bytes, (int) area.bytes());
  }

  private long staged() {
    bytes = bytes != 0 ? bytes : stage(area.bytes());
    return bytes;
  }
}
