package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/** Does nothing, and so ends with the command before it. The driver never hears of it. */
enum MarkerOperation implements Operation {
  INSTANCE;

  @Override
  public boolean enqueuesAtOnce() {
    return true;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {}

  @Override
  public void release() {}
}
