package org.clpool.worker.engine.memory;

import org.clpool.proto.Segment;
import org.clpool.proto.SegmentGone;
import org.clpool.proto.ToShim;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.os.Native;

/** A sealed memfd. The shim hears of it when it is first named, and not at all if it never is. */
final class SharedPages extends Pages {
  private final int descriptor;
  private final long id;
  private final Shim shim;
  private final Runnable onFreed;
  private boolean announced;

  SharedPages(long address, long size, int descriptor, long id, Shim shim, Runnable onFreed) {
    super(address, size, 0);
    this.descriptor = descriptor;
    this.id = id;
    this.shim = shim;
    this.onFreed = onFreed;
  }

  @Override
  synchronized long segment() {
    if (!announced) {
      announced = true;
      Segment.Builder segment = Segment.newBuilder().setId(id).setSize(size);
      shim.pass(ToShim.newBuilder().setSegment(segment).build(), descriptor);
    }
    return id;
  }

  @Override
  synchronized void free() {
    super.free();
    if (announced) {
      SegmentGone.Builder gone = SegmentGone.newBuilder().setId(id);
      shim.send(ToShim.newBuilder().setSegmentGone(gone).build());
    } else {
      Native.close(descriptor);
    }
    onFreed.run();
  }
}
