package org.clpool.worker.engine.turn;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.os.Threads;

/**
 * One session's right to one device's time. A queue is inside while the driver has work of it. Any
 * thread may call; supervision.proto has the exchange with the agent.
 */
final class Gate {
  private enum State {
    STANDING,
    GRANTED,
    RESTING,
    ASKING
  }

  // A program that waits for each launch is back after a round trip, and keeps its turn meanwhile.
  private static final long LINGER_MILLIS = 2;
  private static final long LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(LINGER_MILLIS);
  private static final int MAX_MISSES = 2;
  // A kernel that stays longer may be waiting for the work of another of the program's queues.
  private static final long STAY_FOR_SHORT_MILLIS = 100;
  private static final long STAY_FOR_LONG_MILLIS = 10_000;
  private static final int SIZE_CLASSES = 32;
  private static final int PERCENT = 100;

  final Tempo tempo;

  private final int device;
  private final Consumer<TurnRequest> agent;
  private final Map<Object, Pace[]> paces = new WeakHashMap<>();

  /** The oldest first, in both. */
  private final List<Passage> inside = new ArrayList<>();

  private final ArrayDeque<Passage> line = new ArrayDeque<>();

  private volatile State state;
  private volatile long untilNanos;
  private volatile boolean isBehind;
  private volatile boolean wasCoarse;
  private volatile long clearedNanos = System.nanoTime();

  /** Nothing has passed in this turn, so one thing may, however late. */
  private boolean isFresh;

  /** When the oldest inside became that. Until then it may only have been behind the others. */
  private long oldestSinceNanos;

  private boolean isLingering;
  private int misses;
  private long leftNanos;
  private long grantedNanos;
  private double usedNanos;
  private int loadPercent = PERCENT;
  private long countedNanos;
  private long standingNanos;
  private long inTurnsNanos;

  Gate(int device, Tempo tempo, boolean standing, Consumer<TurnRequest> agent) {
    this.device = device;
    this.tempo = tempo;
    this.agent = agent;
    state = standing ? State.STANDING : State.RESTING;
  }

  boolean isStanding() {
    return state == State.STANDING;
  }

  /** Whether no other job is about to want the device, as far as is known. */
  boolean isCoarse() {
    return isStanding() || wasCoarse;
  }

  /** Whether more work may go to the driver now. */
  boolean isOpen() {
    return isStanding() || (state == State.GRANTED && System.nanoTime() - untilNanos < 0);
  }

  /** Whether one queue has the gate to itself, and may still start work after this long. */
  synchronized boolean staysOpen(long nanos) {
    return inside.size() == 1
        && line.isEmpty()
        && (isStanding() || (state == State.GRANTED && untilNanos - System.nanoTime() > nanos));
  }

  /** For how long no other session's work has been before this one's. It takes no lock. */
  long clearNanos() {
    return isBehind ? 0 : System.nanoTime() - clearedNanos;
  }

  /** One for each size class, because small work takes far more time for each of its units. */
  synchronized Pace[] pacesOf(Object kind) {
    return paces.computeIfAbsent(kind, any -> new Pace[SIZE_CLASSES]);
  }

  /** Blocks until it is the session's turn, and returns that moment. */
  synchronized long enter(Passage queue, boolean isLong) {
    if (state != State.STANDING) {
      awaitTurn(queue, isLong);
    }
    long now = count();
    queue.enteredNanos = now;
    oldestSinceNanos = inside.isEmpty() ? now : oldestSinceNanos;
    inside.add(queue);
    return now;
  }

  /**
   * Returns for how long the queue was inside.
   *
   * @param hasMore whether it is likely to be back at once
   */
  synchronized long leave(Passage queue, boolean hasMore) {
    long now = count();
    oldestSinceNanos = inside.indexOf(queue) == 0 ? now : oldestSinceNanos;
    inside.remove(queue);
    leftNanos = now;
    long nanos = now - queue.enteredNanos;
    if (state != State.STANDING) {
      usedNanos += queue.loadOf(nanos);
      if (!line.isEmpty()) {
        notifyAll();
      } else if (inside.isEmpty() && (hasMore || misses < MAX_MISSES)) {
        linger();
      } else if (inside.isEmpty()) {
        giveBack(false, false);
      }
    }
    return nanos;
  }

  synchronized void take(Turn order) {
    long now = count();
    if (order.hasRecall()) {
      recall(now);
    } else if (order.hasClear()) {
      clearedNanos = now;
      isBehind = false;
    } else {
      isBehind = order.getBehind();
      wasCoarse = order.getCoarse();
      grantedNanos = now;
      usedNanos = 0;
      isFresh = !order.hasStanding();
      untilNanos = now + order.getNanos();
      state = order.hasStanding() ? State.STANDING : State.GRANTED;
      notifyAll();
    }
  }

  synchronized DeviceWork work() {
    count();
    return DeviceWork.newBuilder()
        .setDevice(device)
        .setStandingNs(standingNanos)
        .setInTurnsNs(inTurnsNanos)
        .build();
  }

  private void recall(long now) {
    wasCoarse = false;
    if (state == State.STANDING) {
      grantedNanos = now;
    } else if (state != State.GRANTED) {
      // It crossed with the turn's return.
      return;
    }
    untilNanos = now;
    state = State.GRANTED;
    if (isIdle()) {
      giveBack(false, false);
    }
  }

  private void awaitTurn(Passage queue, boolean isLong) {
    if (isIdle()) {
      boolean wasQuick = System.nanoTime() - leftNanos < LINGER_NANOS;
      misses = wasQuick ? 0 : Math.min(misses + 1, MAX_MISSES);
    }
    line.add(queue);
    while (!mayPass(queue, isLong)) {
      if (!inside.isEmpty()) {
        Threads.await(this, STAY_FOR_SHORT_MILLIS);
        continue;
      }
      if (state != State.ASKING && queue.equals(line.peek())) {
        giveBack(true, isLong);
      }
      Threads.await(this);
    }
    isFresh = false;
    line.remove(queue);
    if (!line.isEmpty()) {
      notifyAll();
    }
  }

  private boolean mayPass(Passage queue, boolean isLong) {
    if (isStanding() || (queue.equals(line.peek()) && (isFresh || isOpen()) && hasRoom())) {
      return true;
    }
    long stayNanos = inside.isEmpty() ? 0 : System.nanoTime() - oldestSinceNanos;
    return TimeUnit.NANOSECONDS.toMillis(stayNanos)
        >= (isLong ? STAY_FOR_LONG_MILLIS : STAY_FOR_SHORT_MILLIS);
  }

  /** Many queues must not put much more before a newcomer than one does. */
  private boolean hasRoom() {
    double nanos = 0;
    for (Passage queue : inside) {
      nanos += queue.inFlightNanos;
    }
    return nanos < tempo.shortNanos();
  }

  private boolean isIdle() {
    return inside.isEmpty() && line.isEmpty();
  }

  private void linger() {
    if (!isLingering) {
      isLingering = true;
      Threads.after(LINGER_MILLIS, this::lingered);
    }
  }

  private synchronized void lingered() {
    isLingering = false;
    if (state != State.GRANTED || !isIdle()) {
      return;
    }
    if (System.nanoTime() - leftNanos < LINGER_NANOS / 2) {
      linger();
    } else {
      giveBack(false, false);
    }
  }

  private void giveBack(boolean wantsMore, boolean isLong) {
    if (state == State.GRANTED) {
      double load = usedNanos / (double) Math.max(1, System.nanoTime() - grantedNanos);
      loadPercent = (int) Math.ceil(PERCENT * Math.min(1, load));
    }
    wasCoarse &= wantsMore;
    state = wantsMore ? State.ASKING : State.RESTING;
    agent.accept(
        TurnRequest.newBuilder()
            .setDevice(device)
            .setWants(wantsMore)
            .setIsLong(isLong)
            .setLoadPercent(loadPercent)
            .build());
  }

  /** Brings the counters up to the moment that it returns. Call it before each change. */
  private long count() {
    long now = System.nanoTime();
    if (!inside.isEmpty()) {
      if (isStanding()) {
        standingNanos += now - countedNanos;
      } else {
        inTurnsNanos += now - countedNanos;
      }
    }
    countedNanos = now;
    return now;
  }
}
