package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Limits;
import org.clpool.worker.engine.contract.ProtocolViolation;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.memory.Area;
import org.clpool.worker.engine.memory.Transfer;
import org.clpool.worker.engine.memory.Window;
import org.clpool.worker.os.Native;
import org.jspecify.annotations.Nullable;

/** Gives a digest of each block of a range, so that the shim need read only those that changed. */
final class DigestRead extends AreaOperation {
  private static final int BLOCK_BYTES = 4096;
  private static final int DIGEST_BYTES = 16;

  private final long command;
  private final int size;

  DigestRead(long command, Area source) {
    super(source, /* blocks= */ true);
    this.command = command;
    long blocks = (source.bytes() - 1) / BLOCK_BYTES + 1;
    ProtocolViolation.require(
        !source.isImage() && source.box().isRow() && blocks <= Limits.PAYLOAD_BYTES / DIGEST_BYTES,
        "digests are of one range of a buffer, of at most 256 MiB");
    size = (int) blocks * DIGEST_BYTES;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    long digests = stage(size);
    try (Transfer source = area.open(queue, false, false)) {
      while (source.hasNext()) {
        // All windows but the last hold whole blocks.
        Window window = source.next();
        long first = digests + window.offset() / BLOCK_BYTES * DIGEST_BYTES;
        Native.digest(window.address(), window.size(), BLOCK_BYTES, first);
        source.done();
      }
      source.finish();
    }
  }

  @Override
  public void postResults(Shim shim) {
    postStaged(shim, command);
  }
}
