package org.clpool.worker.queue;

import org.clpool.proto.Region;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.memory.Area;
import org.clpool.worker.peer.RemoteWorker;
import org.jspecify.annotations.Nullable;

/** Fetches an area from another node's worker. */
final class PullOperation extends AreaOperation {
  private final RemoteWorker peer;
  private final Region source;

  PullOperation(RemoteWorker peer, Region source, Area target) {
    super(target);
    this.peer = peer;
    this.source = source;
  }

  @Override
  public boolean blocks() {
    return true;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    peer.pull(source, area, queue);
  }

  @Override
  public boolean mayHaveWritten() {
    return area.memory().isReady();
  }
}
