package org.clpool.worker.engine.program;

import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.jspecify.annotations.Nullable;

/** A launch, as a {@link Slicer} needs it. The arguments are those of {@link Kernel#launch}. */
public interface Call {
  Shape shape();

  @Nullable Object[] arguments();

  long localBytes();

  /** Enqueues a form of its kernel, with another shape and perhaps more arguments. */
  void enqueue(
      NativeQueue queue,
      Kernel form,
      @Nullable Object[] arguments,
      Shape box,
      @Nullable NativeEvent event);
}
