package org.clpool.worker.codec;

import java.util.List;

/** A repeated field's numbers, unboxed. */
final class Numbers {
  static final long[] NONE = new long[0];

  private Numbers() {}

  static long[] of(List<Long> boxed) {
    return boxed.stream().mapToLong(Long::longValue).toArray();
  }
}
