package org.clpool.worker.engine.queue;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.microprogram.Run;
import org.clpool.worker.engine.turn.Passage;
import org.jspecify.annotations.Nullable;

/** Runs a micro-program, which has its queue to itself meanwhile. */
record MicroprogramOperation(Run program, Passage passage, Commands session) implements Operation {
  @Override
  public boolean blocks() {
    return true;
  }

  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    try (Hold hold = session.storage.hold(program.device(), program.objects())) {
      program.execute(queue, passage, hold);
    } finally {
      session.owner.flushKernelOutput();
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
