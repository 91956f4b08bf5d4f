package org.clpool.worker.engine.turn;

import java.util.ArrayDeque;
import org.clpool.worker.driver.NativeEvent;
import org.clpool.worker.driver.NativeQueue;

/** The slices of one launch that the driver has. Closing it waits for any that are left. */
final class Flight implements AutoCloseable {
  private record Slice(NativeEvent event, long groups) {}

  private final Slices slices;
  private final NativeQueue queue;
  private final ArrayDeque<Slice> flying = new ArrayDeque<>();
  private long nextGroup;

  Flight(Slices slices, NativeQueue queue, long from) {
    this.slices = slices;
    this.queue = queue;
    nextGroup = from;
  }

  /** Where the next slice starts. */
  long nextGroup() {
    return nextGroup;
  }

  boolean isEmpty() {
    return flying.isEmpty();
  }

  void add(long mostGroups) {
    NativeEvent event = new NativeEvent();
    long from = nextGroup;
    nextGroup = slices.launch(queue, from, mostGroups, event);
    flying.add(new Slice(event, nextGroup - from));
    queue.flush();
  }

  /** Waits for the oldest slice, and returns how many groups it had. */
  long land() {
    Slice oldest = flying.element();
    oldest.event().await();
    flying.remove().event().release();
    return oldest.groups();
  }

  @Override
  public void close() {
    if (!flying.isEmpty()) {
      queue.drain();
      flying.forEach(slice -> slice.event().release());
    }
  }
}
