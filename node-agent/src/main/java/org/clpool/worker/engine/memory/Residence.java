package org.clpool.worker.engine.memory;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.worker.engine.memory.Gathering.Manner;
import org.clpool.worker.engine.memory.Seat.Place;
import org.clpool.worker.os.Threads;
import org.jspecify.annotations.Nullable;

/**
 * A session's memory on one card that swaps. A command gets all its memory pinned or none, so no
 * thread waits for room while it keeps another from having some. Any thread may call. Nothing calls
 * a driver under this object's lock.
 */
final class Residence {
  /** Small objects come and go together, up to this size. */
  static final long PIECE_BYTES = 16 << 20;

  private static final long IDLE_MILLIS = 25;
  private static final long SILENCE_NANOS = SECONDS.toNanos(1);

  // Guarded by this.
  final Room room;

  /** What may leave the card, the least recently used first. */
  final Set<Memory> movable = new LinkedHashSet<>();

  private final Eviction eviction = new Eviction(this);
  private final Runnable sweep;

  /** One command at a time brings its memory in. */
  private final ReentrantLock door = new ReentrantLock(true);

  // Guarded by this.
  private int holds;
  private long usedNanos;
  private @Nullable Future<?> watch;

  /** {@code sweep} frees what the program has released. */
  Residence(int device, Consumer<RoomReport> supervisor, Runnable sweep) {
    this.sweep = sweep;
    room = new Room(device, supervisor);
  }

  /** Null only for {@link Manner#AT_ONCE}. What is no {@link Memory} is passed over. */
  @Nullable Hold hold(@Nullable Object[] objects, Manner manner) {
    List<Memory> roots = new ArrayList<>(objects.length);
    for (Object object : objects) {
      if (object instanceof Memory memory) {
        roots.add(memory.root());
      }
    }
    return gather(roots, manner) ? new Hold(this, roots) : null;
  }

  /** Pins them all, unless the manner forbids the wait. */
  boolean gather(List<Memory> roots, Manner manner) {
    if (pin(roots)) {
      return true;
    }
    if (manner != Manner.AT_ONCE) {
      door.lock();
    } else if (!door.tryLock()) {
      return false;
    }
    try (Gathering gathering = new Gathering(this, roots, manner, sweep)) {
      return gathering.run();
    } finally {
      door.unlock();
    }
  }

  /** The driver lacks memory for a context. Returns whether others have now left this much. */
  boolean clear(long bytes) {
    door.lock();
    try (Gathering gathering = new Gathering(this, List.of(), Manner.WAITING, sweep)) {
      return gathering.clear(bytes);
    } finally {
      door.unlock();
    }
  }

  synchronized boolean pin(List<Memory> roots) {
    for (Memory root : roots) {
      if (!root.seat.canBePinned()) {
        return false;
      }
    }
    holds++;
    for (Memory root : roots) {
      root.seat.pins++;
      if (movable.remove(root)) {
        movable.add(root);
      }
    }
    return true;
  }

  synchronized void unpin(List<Memory> roots) {
    holds--;
    usedNanos = System.nanoTime();
    for (Memory root : roots) {
      if (--root.seat.pins == 0 && root.seat.leaving) {
        notifyAll();
      }
    }
  }

  synchronized boolean isLeaving(List<Memory> roots) {
    return roots.stream().anyMatch(root -> root.seat.leaving);
  }

  /** It is on the card now, in room that was taken for it. */
  synchronized void arrived(Memory root) {
    root.seat.place = Place.CARD;
    if (root.isFixed()) {
      room.state.setFixedBytes(room.state.getFixedBytes() + root.bytes());
    } else {
      movable.add(root);
    }
    notifyAll();
  }

  /** Its storage has been freed for good. */
  synchronized void forget(Memory root) {
    Place place = root.seat.place;
    root.seat.place = Place.NOWHERE;
    if (place == Place.RAM) {
      room.state.setSwappedBytes(room.state.getSwappedBytes() - root.bytes());
    } else if (place == Place.CARD) {
      room.giveBack(root.bytes());
      if (!movable.remove(root)) {
        room.state.setFixedBytes(room.state.getFixedBytes() - root.bytes());
      }
    }
    if (place == Place.RAM || root.isFixed() || room.hasTooMuch()) {
      room.report();
      notifyAll();
    }
  }

  /** It does not block. */
  synchronized void obey(RoomOrder order) {
    room.state.setIdle(isIdle());
    room.obey(order);
    if (order.getCrowded() && watch == null) {
      watch = Threads.every(IDLE_MILLIS, this::look);
    } else if (!order.getCrowded() && watch != null) {
      watch.cancel(false);
      watch = null;
    }
    eviction.startIfDue();
    notifyAll();
  }

  private synchronized void look() {
    boolean idle = isIdle();
    if (idle != room.state.getIdle() || System.nanoTime() - room.reportedNanos() > SILENCE_NANOS) {
      room.state.setIdle(idle);
      room.report();
    }
  }

  private boolean isIdle() {
    return holds == 0
        && !door.isLocked()
        && System.nanoTime() - usedNanos > MILLISECONDS.toNanos(IDLE_MILLIS);
  }
}
