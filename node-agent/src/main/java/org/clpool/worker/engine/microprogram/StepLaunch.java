package org.clpool.worker.engine.microprogram;

import org.clpool.worker.engine.program.Shape;
import org.clpool.worker.engine.turn.Work;

/** One launch of a launch step, with the arguments that its call has now. */
record StepLaunch(Bindings.Call call, Shape shape, long localBytes) implements Work {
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
}
