package org.clpool.worker.queue;

import java.util.List;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.link.Frame;
import org.clpool.worker.memory.Area;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** A read that joins a batch, and whose copied bytes go out in one write with the Done. */
final class SmallRead extends AreaOperation {
  static final int MAX_BYTES = 128 << 10;

  private final long command;
  private long bytes;

  SmallRead(long command, Area source) {
    super(source);
    this.command = command;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    bytes = stage(area.bytes());
    area.move(queue, false, 0, area.bytes(), bytes, event);
  }

  @Override
  public void addResults(List<Frame> frames) {
    byte[] payload = new byte[(int) area.bytes()];
    Native.copyOut(bytes, payload);
    frames.add(Frame.data(command, payload));
  }
}
