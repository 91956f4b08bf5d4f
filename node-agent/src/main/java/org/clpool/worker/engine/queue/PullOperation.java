package org.clpool.worker.engine.queue;

import org.clpool.proto.Region;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Area;
import org.jspecify.annotations.Nullable;

/** Fetches an area from another node's worker. */
final class PullOperation extends AreaOperation {
  private final PullSource peer;
  private final Region source;

  PullOperation(PullSource peer, Region source, Area target) {
    super(target, /* blocks= */ true);
    this.peer = peer;
    this.source = source;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    peer.pull(source, area, queue);
  }

  @Override
  public boolean mayHaveWritten() {
    return area.memory().hasContents();
  }
}
