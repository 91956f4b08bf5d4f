package org.clpool.worker.engine.queue;

import com.google.protobuf.ByteString;
import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.turn.Work;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** Fills a range with a pattern, or an image's box with a colour. */
final class FillOperation extends AreaOperation {
  private static final int COLOUR_BYTES = 16;
  private static final int MAX_PATTERN_BYTES = 128;

  private final ByteString pattern;

  FillOperation(Area target, ByteString pattern) {
    super(target, /* blocks= */ false);
    this.pattern = pattern;
    int size = pattern.size();
    Box box = target.box();
    ProtocolViolation.require(
        target.isImage()
            ? size == COLOUR_BYTES
            : box.isRow()
                && Integer.bitCount(size) == 1
                && size <= MAX_PATTERN_BYTES
                && box.width() % size == 0,
        "a fill's pattern does not suit its region");
  }

  @Override
  public Work work() {
    return Work.Bytes.filled(area.bytes());
  }

  @Override
  public void prepare() {
    area.memory().handle();
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    int size = pattern.size();
    long bytes = stage(size);
    pattern.copyTo(Native.view(bytes, size));
    if (area.isImage()) {
      queue.fillImage(area.memory().handle(), area.box(), bytes, event);
    } else {
      queue.fillBuffer(area.memory().handle(), area.box(), bytes, size, event);
    }
  }
}
