package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import org.clpool.worker.driver.Box;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeMemory;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Buffer;
import org.clpool.worker.engine.memory.Image;
import org.clpool.worker.engine.memory.Storage;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/** Copies between buffers and images, on one device or from another of this worker's. */
final class CopyOperation extends AreaOperation {
  private final Area source;
  private final @Nullable Buffer between;

  CopyOperation(Area source, Area target, Storage storage) {
    super(target, /* blocks= */ !source.memory().device().equals(target.memory().device()));
    this.source = source;
    source.memory().retain();
    Box from = source.box();
    Box to = target.box();
    require(source.bytes() == target.bytes(), "a copy's two regions differ in size");
    if (source.isImage() == target.isImage()) {
      require(
          from.width() == to.width() && from.height() == to.height(),
          "a copy's two regions differ in shape");
    } else {
      require(
          (source.isImage() ? to : from).isRow() && !blocks(),
          "a buffer beside an image is not one row on the same device");
    }
    if (source.memory() instanceof Image image && target.memory() instanceof Image other) {
      require(image.hasFormatOf(other), "a copy's two images differ in format");
    }
    // Drivers refuse two pitches within one buffer, and misjudge which rectangles overlap.
    between =
        source.memory().equals(target.memory()) && !target.isImage() && !to.isRow()
            ? new Buffer(target.memory().device(), storage, Cl.MEM_READ_WRITE, target.bytes())
            : null;
  }

  @Override
  public @Nullable Work work() {
    return blocks() ? null : Work.Bytes.copied(area.bytes());
  }

  @Override
  public @Nullable Object[] uses() {
    return blocks() ? NOTHING : new Object[] {source.memory(), area.memory(), between};
  }

  @Override
  public void prepare() {
    source.memory().handle();
    area.memory().handle();
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    if (blocks()) {
      copyAcrossDevices(queue);
      return;
    }
    NativeMemory from = source.memory().handle();
    NativeMemory to = area.memory().handle();
    if (source.isImage() && area.isImage()) {
      queue.copyImage(from, source.box(), to, area.box(), event);
    } else if (source.isImage()) {
      queue.copyImageToBuffer(from, source.box(), to, area.box().x(), event);
    } else if (area.isImage()) {
      queue.copyBufferToImage(from, source.box().x(), to, area.box(), event);
    } else if (between != null) {
      copyWithinBuffer(queue, to, between.handle(), event);
    } else {
      queue.copyBuffer(from, source.box(), to, area.box(), event);
    }
  }

  @Override
  public boolean mayHaveWritten() {
    return blocks() && area.memory().hasContents();
  }

  private void copyWithinBuffer(
      NativeQueue queue, NativeMemory both, NativeMemory temporary, @Nullable NativeEvent event) {
    Box to = area.box();
    long slice = to.depth() == 1 ? 0 : to.width() * to.height();
    Box packed = new Box(0, 0, 0, to.width(), to.height(), to.depth(), to.width(), slice);
    queue.copyBuffer(both, source.box(), temporary, packed, null);
    queue.copyBuffer(temporary, packed, both, to, event);
  }

  private void copyAcrossDevices(NativeQueue queue) {
    Device other = source.memory().device();
    NativeQueue otherQueue = other.borrowQueue();
    try (Transfer from = source.open(otherQueue, false, false)) {
      while (from.hasNext()) {
        Window window = from.next();
        area.writeNow(queue, window.offset(), window.size(), window.address());
        from.done();
      }
      from.finish();
    } finally {
      other.giveBack(otherQueue);
    }
  }

  @Override
  public void release() {
    if (between != null) {
      between.release();
    }
    source.memory().release();
    super.release();
  }
}
