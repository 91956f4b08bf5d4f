package org.clpool.worker.engine.microprogram;

import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.turn.Work;

/** A step of a command buffer: an ordinary launch, copy or fill, whose memory is ready. */
public interface RecordedStep {
  Work work();

  /** Gives it to the driver, whole. */
  void enqueue(NativeQueue queue);
}
