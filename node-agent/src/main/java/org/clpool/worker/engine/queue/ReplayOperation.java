package org.clpool.worker.engine.queue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.clpool.proto.Command;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.microprogram.RecordedStep;
import org.clpool.worker.engine.microprogram.Run;
import org.clpool.worker.engine.turn.Passage;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/** Runs a command buffer as a micro-program, which has its queue to itself meanwhile. */
final class ReplayOperation implements Operation {
  private record Step(Operation operation) implements RecordedStep {
    @Override
    public Work work() {
      return Objects.requireNonNull(operation.work());
    }

    @Override
    public void enqueue(NativeQueue queue) {
      operation.run(queue, null);
    }
  }

  private final Recording recording;
  private final List<Command> commands;
  private final Run run;
  private final Passage passage;
  private final Commands session;

  ReplayOperation(
      Recording recording, List<Long> reached, Run run, Passage passage, Commands session) {
    this.recording = recording;
    this.run = run;
    this.passage = passage;
    this.session = session;
    commands = recording.seal(reached);
    recording.retain();
  }

  @Override
  public boolean blocks() {
    return true;
  }

  /** An operation runs once. They are made only now, so a replay that waits takes no room. */
  @Override
  public void run(NativeQueue queue, @Nullable NativeEvent event) {
    List<Step> steps = new ArrayList<>(commands.size());
    try {
      for (Command command : commands) {
        steps.add(new Step(session.repeatable(command, recording.device())));
      }
      replay(queue, steps);
    } finally {
      steps.forEach(step -> step.operation().release());
      session.owner.flushKernelOutput();
    }
  }

  private void replay(NativeQueue queue, List<Step> steps) {
    Object[] used = steps.stream().flatMap(s -> Arrays.stream(s.operation().uses())).toArray();
    // A replay that is refused for memory must not be half done.
    try (Hold hold = session.storage.hold(recording.device(), used)) {
      try {
        steps.forEach(step -> step.operation().prepare());
        run.replay(queue, passage, hold, steps);
      } catch (ClException e) {
        // A part of the step that failed may have been enqueued.
        queue.drain();
        throw e;
      }
    }
  }

  @Override
  public boolean mayHaveWritten() {
    return run.hasStarted();
  }

  @Override
  public void release() {
    run.release();
    recording.release();
  }
}
