package org.clpool.worker.engine.queue;

import static org.clpool.worker.engine.contract.ProtocolViolation.require;

import java.util.ArrayDeque;
import org.clpool.proto.Data;
import org.clpool.proto.Grant;
import org.clpool.proto.ToShim;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Landing;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/** A write whose bytes follow. The queue's thread grants windows, and the reader fills them. */
final class BulkWrite extends AreaOperation {
  private final long command;
  private final Shim shim;

  // Guarded by this: the windows that are granted and not yet full, and the bytes that have come.
  private final ArrayDeque<Window> open = new ArrayDeque<>();
  private long arrived;

  private boolean opened;

  BulkWrite(long command, Area target, Shim shim) {
    super(target, /* blocks= */ true);
    this.command = command;
    this.shim = shim;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    ArrayDeque<Window> held = new ArrayDeque<>();
    try (Transfer target = area.open(queue, true, true)) {
      opened = true;
      try {
        while (target.hasNext() || !held.isEmpty()) {
          while (target.hasNext() && held.size() < target.depth()) {
            held.add(grant(target.next()));
          }
          awaitFull(held.remove());
          target.done();
        }
        target.finish();
      } finally {
        // After a failure too, the reader will put the granted bytes there.
        if (!held.isEmpty()) {
          awaitFull(held.getLast());
        }
      }
    }
  }

  @Override
  public boolean mayHaveWritten() {
    return opened && area.memory().hasContents();
  }

  /** For the reader: takes in one part, or says where its payload belongs. */
  @Nullable Landing receive(Data data, int payloadSize) {
    Window window = expect(data, payloadSize);
    if (payloadSize == 0) {
      count(data, window);
      return null;
    }
    return new Landing(
        window.address() + (data.getOffset() - window.offset()), () -> count(data, window));
  }

  private synchronized void count(Data data, Window window) {
    arrived += data.getSize();
    if (arrived == window.end()) {
      open.remove();
      notifyAll();
    }
  }

  private synchronized Window expect(Data data, int payloadSize) {
    Window window = open.peek();
    if (window == null) {
      throw new ProtocolViolation("a write's bytes were not granted");
    }
    long size = data.getSize();
    require(
        data.getOffset() == arrived && size > 0 && size <= window.end() - arrived,
        "a write's bytes are out of order, or pass their grant");
    require(
        payloadSize == size || (payloadSize == 0 && window.segment() != 0),
        "a write's payload is not of its stated size");
    return window;
  }

  private Window grant(Window window) {
    synchronized (this) {
      open.add(window);
    }
    Grant.Builder grant =
        Grant.newBuilder().setCommand(command).setOffset(window.offset()).setSize(window.size());
    if (window.segment() != 0) {
      grant.setSegment(window.segment()).setSegmentOffset(window.segmentOffset());
    }
    shim.send(ToShim.newBuilder().setGrant(grant).build());
    return window;
  }

  private synchronized void awaitFull(Window window) {
    while (arrived < window.end()) {
      Threads.await(this);
    }
  }
}
