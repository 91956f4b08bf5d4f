package org.clpool.worker.engine.turn;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeQueue;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.memory.Hold;
import org.clpool.worker.engine.turn.Work.Reason;
import org.jspecify.annotations.Nullable;

/**
 * One queue's way through its device's gate. It bounds what the queue has in the driver, and learns
 * from each wait how long that took. The thread that runs the queue calls, for each piece of work:
 *
 * <ol>
 *   <li>{@link #mustDrainBefore}; if so, it waits for the driver and calls {@link #drained};
 *   <li>{@link #cut}, and then {@link #run} if that gives slices;
 *   <li>else {@link #admit}, after which it enqueues the work itself.
 * </ol>
 */
public final class Passage {
  /** About this much of each wait is the driver's own, and leaves the device free. */
  private static final long WAIT_NANOS = 50_000;

  /** A launch of fewer work-items is not worth a second build unless it is known to be long. */
  private static final int FEW_ITEMS = 1024;

  // The gate's.
  long enteredNanos;
  double inFlightNanos;

  private final Gate gate;
  private final long cores;
  private final Slicing slicing;
  private final Runner runner;

  private @Nullable Object lastKind;
  private Pace[] lastPaces = {};

  // Of the work in flight.
  private final List<Pace> flying = new ArrayList<>();
  private double expectedNanos;
  private double lastSize;
  private double width;

  // Of a launch in slices.
  private volatile long earlierSlicesNanos;
  private volatile long sliceSinceNanos;

  Passage(Gate gate, long cores, Slicing slicing, Runner runner) {
    this.gate = gate;
    this.cores = Math.max(1, cores);
    this.slicing = slicing;
    this.runner = runner;
  }

  public boolean mustDrainBefore(Work work) {
    if (gate.isStanding() && slicing != Slicing.ALWAYS && work.firstGroup() == 0) {
      return inFlightNanos >= Tempo.COARSE_NANOS;
    }
    long bound = wholeNanos();
    return !gate.isOpen()
        || wantsSlices(work)
        || (isInside() && inFlightNanos + paceOf(work).costOf(work.size(), bound) > bound);
  }

  /** Null if the work runs whole. It may wait for a compiler, outside any turn. */
  public @Nullable Cut cut(Work work) {
    if (isInside() || !wantsSlices(work)) {
      return null;
    }
    runner.freeSocket();
    if (work.firstGroup() > 0) {
      return restOf(work);
    }
    Pace pace = paceOf(work);
    boolean forced = slicing == Slicing.ALWAYS;
    if (!forced && !pace.hasAskedForSlices() && turnsOutAlone()) {
      return null;
    }
    long start = System.nanoTime();
    Slices slices =
        forced
            ? work.slices(Long.MAX_VALUE, Reason.FORCE)
            : work.slices(pace.patienceNanos(work.size()), reasonToSlice(pace, work));
    pace.waitedForSlices(System.nanoTime() - start);
    Cut cut = slices == null ? null : new Cut(slices, work.size(), pace, gate.tempo, forced);
    return cut != null && cut.pays() ? cut : null;
  }

  /**
   * Runs slices, each in a turn, until the last or until {@code stops} says so after one. Between
   * two, its memory may be swapped. Returns when the first began.
   */
  public long run(Cut cut, NativeQueue queue, Hold hold, BooleanSupplier stops) {
    BooleanSupplier pauses = () -> stops.getAsBoolean() || hold.isWanted();
    long began;
    try {
      began = runSlices(cut, queue, pauses);
      while (!cut.hasEnded() && !stops.getAsBoolean()) {
        if (hold.isWanted()) {
          hold.close();
          hold.renew();
        }
        runSlices(cut, queue, pauses);
      }
    } finally {
      earlierSlicesNanos = 0;
      inFlightNanos = 0;
      width = 0;
    }
    cut.ended();
    return began;
  }

  /** Blocks until the work may go to the driver. */
  public void admit(Work work) {
    Pace pace = paceOf(work);
    double size = work.size();
    if (!isInside()) {
      if (!gate.isOpen()) {
        runner.freeSocket();
      }
      gate.enter(this, pace.nanosFor(size) > gate.tempo.shortNanos());
    }
    if (!flying.contains(pace)) {
      flying.add(pace);
    }
    lastSize = size;
    expectedNanos += pace.nanosFor(size);
    inFlightNanos += pace.costOf(size, wholeNanos());
    if (!gate.isStanding()) {
      width = Math.max(width, work.width());
    }
  }

  /**
   * The driver has ended all that was admitted, if anything was.
   *
   * @param hasMore whether more work is likely to follow at once
   */
  public void drained(boolean hasMore) {
    if (!isInside()) {
      return;
    }
    long nanos = gate.leave(this, hasMore);
    Pace last = flying.get(flying.size() - 1);
    if (last.isUnknown()) {
      // It alone reached the bound, so nothing came after it.
      last.took(nanos - expectedNanos, lastSize);
    } else {
      for (int i = 0; i < flying.size(); i++) {
        flying.get(i).tookTimes(nanos / Math.max(1, expectedNanos));
      }
    }
    flying.clear();
    expectedNanos = 0;
    inFlightNanos = 0;
    width = 0;
  }

  /** For how long a launch in slices has run, without its waits. Any thread may call. */
  public long slicedNanos() {
    long earlier = earlierSlicesNanos;
    long since = sliceSinceNanos;
    return earlier + (since == 0 ? 0 : ownNanos(System.nanoTime() - since));
  }

  /** The part of a wait until now that was not for another session's work. Any thread may call. */
  public long ownNanos(long waitedNanos) {
    return Math.min(waitedNanos, gate.clearNanos());
  }

  /** How much of the whole device's time a stay of this length has taken. */
  double loadOf(long nanos) {
    return Math.max(0, nanos - WAIT_NANOS) * (width == 0 ? 1 : Math.min(1, width / cores));
  }

  /**
   * Runs one or more in one stay inside the gate, and returns when that began. Each follows the
   * last into the driver, so that the device does not wait for this thread to wake.
   */
  private long runSlices(Cut cut, NativeQueue queue, BooleanSupplier pauses) {
    long wantedNanos = sliceNanos();
    long size = nextSlice(cut, cut.nextGroup(), wantedNanos);
    long began = gate.enter(this, inFlightNanos > gate.tempo.shortNanos());
    if (sliceNanos() < wantedNanos) {
      // Another job came while this one waited.
      wantedNanos = sliceNanos();
      size = nextSlice(cut, cut.nextGroup(), wantedNanos);
    }
    sliceSinceNanos = began;
    try (Flight flight = cut.flight(queue)) {
      flight.add(size);
      for (boolean followed = false; !flight.isEmpty(); followed = true) {
        if (flight.nextGroup() < cut.groups() && mayFollow(cut.nanosFor(size), pauses)) {
          size = nextSlice(cut, flight.nextGroup(), wantedNanos);
          flight.add(size);
        }
        long ran = flight.land();
        cut.took(ran, endSlice(), wantedNanos, followed);
      }
    } finally {
      sliceSinceNanos = 0;
      gate.leave(this, !cut.hasEnded());
    }
    return began;
  }

  /** Returns its size, and lets the gate reckon with it. */
  private long nextSlice(Cut cut, long from, long wantedNanos) {
    long size = cut.next(from, wantedNanos);
    width = (double) size;
    inFlightNanos = cut.nanosFor(size);
    return size;
  }

  /** Whether a slice may follow one that is expected to take this long, or zero if unknown. */
  private boolean mayFollow(double nanos, BooleanSupplier pauses) {
    return nanos > 0
        && nanos <= gate.tempo.shortNanos()
        && gate.staysOpen((long) nanos)
        && !pauses.getAsBoolean();
  }

  /** Returns how long it took. */
  private long endSlice() {
    long earlierNanos = earlierSlicesNanos;
    long now = System.nanoTime();
    long nanos = now - sliceSinceNanos;
    sliceSinceNanos = now;
    earlierSlicesNanos = earlierNanos + ownNanos(nanos);
    return nanos;
  }

  /** Like devices judge a kernel alike, so what was sliced on one can be sliced here. */
  private Cut restOf(Work work) {
    Slices slices = work.slices(Long.MAX_VALUE, Reason.FORCE);
    if (slices == null || work.firstGroup() >= slices.groups()) {
      throw new ClException(Cl.OUT_OF_RESOURCES, "a launch that was moved cannot go on in slices");
    }
    Cut cut = new Cut(slices, work.size(), paceOf(work), gate.tempo, false);
    cut.skipTo(work.firstGroup());
    return cut;
  }

  private boolean isInside() {
    return !flying.isEmpty();
  }

  private long sliceNanos() {
    return gate.isCoarse() ? Tempo.COARSE_NANOS : gate.tempo.sliceNanos();
  }

  /** The most work, in one launch or in several, that the driver gets at once without slices. */
  private long wholeNanos() {
    return gate.isCoarse() ? Tempo.COARSE_NANOS : gate.tempo.shortNanos();
  }

  private boolean wantsSlices(Work work) {
    if (work instanceof Work.Bytes) {
      return false;
    }
    if (work.firstGroup() > 0) {
      return true;
    }
    if (slicing == Slicing.AUTO && !gate.isStanding()) {
      Pace pace = paceOf(work);
      return pace.nanosFor(work.size()) > wholeNanos()
          || (pace.isOnTrial() && work.size() >= FEW_ITEMS);
    }
    return slicing == Slicing.ALWAYS;
  }

  private Reason reasonToSlice(Pace pace, Work work) {
    return pace.isSurelyOver(work.size(), wholeNanos()) ? Reason.LENGTH : Reason.DOUBT;
  }

  /** A session without a turn does not know whether others still use the device. */
  private boolean turnsOutAlone() {
    if (!gate.isOpen()) {
      gate.enter(this, false);
      gate.leave(this, true);
    }
    return gate.isStanding();
  }

  private Pace paceOf(Work work) {
    if (work.kind() != lastKind) {
      lastKind = work.kind();
      lastPaces = gate.pacesOf(work.kind());
    }
    int sizeClass = Math.max(0, Math.min(Math.getExponent(work.size()) / 2, lastPaces.length - 1));
    if (lastPaces[sizeClass] == null) {
      lastPaces[sizeClass] = new Pace();
    }
    return lastPaces[sizeClass];
  }
}
