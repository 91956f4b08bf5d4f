package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.memory.Reached;
import org.clpool.worker.engine.source.Rewriter;
import org.clpool.worker.engine.source.Unprovable;
import org.clpool.worker.engine.turn.Slices;
import org.clpool.worker.engine.turn.Work;
import org.jspecify.annotations.Nullable;

/** One launch of a kernel. The arguments are those of {@link Kernel#launch}. */
public class Call implements Work {
  final Slicer slicer;
  final Shape shape;
  final @Nullable Object[] arguments;
  final long localBytes;
  private final Reached reached;
  private final long firstGroup;
  private boolean hasStarted;

  public Call(
      Slicer slicer,
      Shape shape,
      @Nullable Object[] arguments,
      Reached reached,
      long localBytes,
      long firstGroup) {
    this.slicer = slicer;
    this.shape = shape;
    this.arguments = arguments;
    this.reached = reached;
    this.localBytes = localBytes;
    this.firstGroup = firstGroup;
  }

  @Override
  public Object kind() {
    return slicer.kernel;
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
  public long firstGroup() {
    return firstGroup;
  }

  @Override
  public @Nullable Slices slices(long patienceNanos, Reason reason) {
    return slicer.slices(this, patienceNanos, reason);
  }

  /** Enqueues all of a launch, or of a part of one. A part may compile if it was not prepared. */
  public void launch(NativeQueue queue, @Nullable NativeEvent event) {
    Kernel kernel = slicer.kernel;
    if (!shape.isPart()) {
      enqueue(queue, kernel, arguments, shape, event);
      return;
    }
    Kernel form;
    try {
      form = slicer.formOfParts();
    } catch (Unprovable e) {
      throw new ClException(Cl.INVALID_OPERATION, kernel.name() + " runs whole: " + e.getMessage());
    }
    enqueuePiece(queue, form, shape.local, new long[3], shape.global, event);
  }

  /** Whether the driver has taken any of it. */
  public boolean hasStarted() {
    return hasStarted;
  }

  /** Enqueues a form of its kernel, with another shape and perhaps more arguments. */
  void enqueue(
      NativeQueue queue,
      Kernel form,
      @Nullable Object[] all,
      Shape box,
      @Nullable NativeEvent event) {
    form.launch(queue, all, reached, box, localBytes, event);
    hasStarted = true;
  }

  /**
   * Enqueues a box of its work-items, whose sides lie between work-groups. {@code first} counts
   * from the shape's start. With no local size, groups cannot be told.
   *
   * <p>The sliced form gets no offset from the driver. PoCL would compile it again for one, and
   * takes the offset of a small launch for small too.
   */
  void enqueuePiece(
      NativeQueue queue,
      Kernel form,
      long @Nullable [] local,
      long[] first,
      long[] size,
      @Nullable NativeEvent event) {
    int dimensions = size.length;
    long[] offset = shape.offset == null ? new long[dimensions] : shape.offset;
    long[] id = new long[dimensions];
    long[] group = new long[dimensions];
    long[] items = new long[dimensions];
    long[] groups = new long[dimensions];
    for (int i = 0; i < dimensions; i++) {
      long start = shape.first[i] + first[i];
      id[i] = offset[i] + start;
      items[i] = shape.whole[i] - size[i];
      if (local != null) {
        group[i] = start / local[i];
        groups[i] = Shape.groupsIn(shape.whole[i], local[i]) - Shape.groupsIn(size[i], local[i]);
      }
    }
    if (form.equals(slicer.kernel)) {
      enqueue(queue, form, arguments, new Shape(size, id, local), event);
    } else {
      @Nullable Object[] all = Arrays.copyOf(arguments, arguments.length + 2);
      all[all.length - 2] = ByteString.copyFrom(Rewriter.range(id, group, items, groups, offset));
      all[all.length - 1] = Kernel.NULL_BUFFER;
      enqueue(queue, form, all, new Shape(size, null, local), event);
    }
  }
}
