package org.clpool.worker.engine.queue;

import org.clpool.proto.Region;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Area;

/** The same process's worker on another node. Any thread may call. */
public interface PullSource {
  /** Fills {@code target} through an idle queue, and blocks until the device has it all. */
  void pull(Region source, Area target, NativeQueue queue);

  void closeIdleLinks();
}
