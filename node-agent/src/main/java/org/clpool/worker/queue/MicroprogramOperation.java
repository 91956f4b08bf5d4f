package org.clpool.worker.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.microprogram.Run;
import org.jspecify.annotations.Nullable;

/** Runs a micro-program, which has its queue to itself meanwhile. */
record MicroprogramOperation(Run program, Commands session) implements Operation {
  @Override
  public boolean blocks() {
    return true;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    try {
      program.execute(queue);
    } finally {
      session.flushKernelOutput();
    }
  }

  @Override
  public boolean mayHaveWritten() {
    return program.hasStarted();
  }

  @Override
  public void release() {
    program.release();
  }
}
