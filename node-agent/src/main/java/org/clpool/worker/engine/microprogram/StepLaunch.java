package org.clpool.worker.engine.microprogram;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.program.Call;
import org.clpool.worker.engine.program.Kernel;
import org.clpool.worker.engine.program.Shape;
import org.clpool.worker.engine.program.Slices;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/** One launch of a launch step, with the arguments that its call has now. */
record StepLaunch(Bindings.Call call, Shape shape, long localBytes) implements Work, Call {
  @Override
  public Object kind() {
    return call.kernel;
  }

  @Override
  public double size() {
    return shape.items();
  }

  @Override
  public double width() {
    return shape.mostGroups();
  }

  @Override
  public @Nullable Slices slices(long patienceNanos, boolean forced) {
    return call.slicer.slices(this, patienceNanos, forced);
  }

  @Override
  public @Nullable Object[] arguments() {
    return call.arguments;
  }

  @Override
  public void enqueue(
      NativeQueue queue,
      Kernel form,
      @Nullable Object[] all,
      Shape box,
      @Nullable NativeEvent event) {
    form.launch(queue, all, Reached.NOTHING, box, localBytes, event);
  }
}
