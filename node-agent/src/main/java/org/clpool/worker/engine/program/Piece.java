package org.clpool.worker.engine.program;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.source.Rewriter;
import org.jspecify.annotations.Nullable;

/** A box of a launch's work-items, whose sides lie between work-groups. */
final class Piece {
  private final Shape shape;
  private final long @Nullable [] local;
  private final long[] first;
  private final long[] size;

  /** {@code first} counts from the shape's start. With no local size, groups cannot be told. */
  Piece(Shape shape, long @Nullable [] local, long[] first, long[] size) {
    this.shape = shape;
    this.local = local;
    this.first = first;
    this.size = size;
  }

  static long groupsIn(long items, long local) {
    return (items - 1) / local + 1;
  }

  /**
   * The sliced form gets no offset from the driver. PoCL would compile it again for one, and takes
   * the offset of a small launch for small too.
   */
  void enqueue(
      NativeQueue queue, Call call, Kernel kernel, Kernel form, @Nullable NativeEvent event) {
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
        groups[i] = groupsIn(shape.whole[i], local[i]) - groupsIn(size[i], local[i]);
      }
    }
    @Nullable Object[] arguments = call.arguments();
    if (form.equals(kernel)) {
      call.enqueue(queue, kernel, arguments, new Shape(size, id, local), event);
    } else {
      @Nullable Object[] all = Arrays.copyOf(arguments, arguments.length + 2);
      all[all.length - 2] = ByteString.copyFrom(Rewriter.range(id, group, items, groups, offset));
      all[all.length - 1] = Kernel.NULL_BUFFER;
      call.enqueue(queue, form, all, new Shape(size, null, local), event);
    }
  }
}
