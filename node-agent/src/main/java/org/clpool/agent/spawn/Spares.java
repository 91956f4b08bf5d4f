package org.clpool.agent.spawn;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.clpool.proto.Identity;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps warmed workers for the tenants that were here last. All calls come on the agent's thread.
 *
 * <p>A worker's start costs seconds of CPU time, which must not come out of the program that took
 * the last spare. So the next one starts when that program ends, or after a delay, and at idle
 * priority while sessions run, if the host lets that be undone. Only when programs come faster than
 * spares get warm does it start at once, and then one more is kept.
 *
 * <p>Even at idle priority a compiler slows the sessions that share its core, which may have two
 * hardware threads. So with more working sessions than cores the delay is longer, and only with
 * fewer than half as many do spares optimize.
 */
public final class Spares {
  /** Starts a worker; see {@link WorkerFactory#spare}. */
  public interface Starter {
    WorkerProcess start(String tenant, Set<Path> cards, boolean idle) throws IOException;
  }

  /** A worker, and the key that is being made for its session. */
  public record Spare(WorkerProcess process, CompletableFuture<Identity> identity) {
    Spare(WorkerProcess process) {
      this(process, CompletableFuture.supplyAsync(Identity::selfSigned));
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(Spares.class);
  private static final int MAX_TENANTS = 8;
  private static final Duration DELAY_AT_IDLE_PRIORITY = Duration.ofSeconds(1);
  private static final Duration DELAY_AT_NORMAL_PRIORITY = Duration.ofSeconds(10);
  private static final Duration DELAY_WHEN_OVERLOADED = Duration.ofSeconds(30);
  private static final Duration REVIEW = Duration.ofSeconds(1);
  private static final Duration RUSH_INTERVAL = Duration.ofSeconds(3);

  private static final class Shelf {
    final Deque<Spare> spares = new ArrayDeque<>();

    /** The files of cards that these spares may open. */
    Set<Path> cards = Set.of();

    long lastTakenNanos = System.nanoTime() - RUSH_INTERVAL.toNanos();
    boolean rushed;
    @Nullable Future<?> refill;
  }

  private final Starter starter;
  private final ScheduledExecutorService thread;
  private final int wanted;
  private final boolean mayIdle;
  private final int cores = Runtime.getRuntime().availableProcessors();

  /** The tenant that was here longest ago comes first. */
  private final Map<String, Shelf> shelves = new LinkedHashMap<>();

  /** The workers of sessions. */
  private final Set<WorkerProcess> running = new HashSet<>();

  private @Nullable Future<?> review;
  private boolean closed;

  /**
   * @param wanted how many to keep for each tenant
   * @param mayIdle whether a worker can come back from idle priority
   */
  public Spares(Starter starter, ScheduledExecutorService thread, int wanted, boolean mayIdle) {
    this.starter = starter;
    this.thread = thread;
    this.wanted = wanted;
    this.mayIdle = mayIdle;
  }

  /** Gets ready for a tenant that has not been here yet. */
  public void expect(String tenant, Set<Path> cards, @Nullable WorkerProcess started) {
    Shelf shelf = visit(tenant, cards);
    if (started != null) {
      shelve(tenant, shelf, started);
    }
    refill(tenant);
  }

  /**
   * The tenant's oldest spare, warm or not, or else a new worker. {@link #ended} must follow.
   *
   * @param cards the files of the cards that the tenant may use now
   */
  public Spare take(String tenant, Set<Path> cards) throws IOException {
    Shelf shelf = visit(tenant, cards);
    shelf.spares.removeIf(dead -> dead.process().isEnding());
    Spare spare = shelf.spares.poll();
    if (spare == null) {
      spare = new Spare(starter.start(tenant, cards, false));
    }
    spare.process().promote();
    running.add(spare.process());
    optimizeIfQuiet();

    long now = System.nanoTime();
    boolean isSoon = now - shelf.lastTakenNanos < RUSH_INTERVAL.toNanos();
    shelf.rushed = isSoon && (shelf.rushed || !spare.process().isWarm());
    shelf.lastTakenNanos = now;
    Duration delay = mayIdle ? DELAY_AT_IDLE_PRIORITY : DELAY_AT_NORMAL_PRIORITY;
    refillLater(tenant, shelf, shelf.rushed ? Duration.ZERO : delay);
    return spare;
  }

  /** A worker that {@link #take} gave is gone. */
  public void ended(String tenant, WorkerProcess worker) {
    running.remove(worker);
    refill(tenant);
    if (running.isEmpty()) {
      // The next program's worker must not wait for a busy host to fall idle.
      for (Shelf shelf : shelves.values()) {
        shelf.spares.stream()
            .limit(1)
            .map(Spare::process)
            .filter(next -> !next.isWarm())
            .forEach(WorkerProcess::promote);
      }
    }
  }

  /** Kills the spares and starts no more. Taking still works. */
  public void close() {
    closed = true;
    List.copyOf(shelves.keySet()).forEach(this::forget);
  }

  private Shelf visit(String tenant, Set<Path> cards) {
    Shelf last = shelves.get(tenant);
    if (last != null && !last.cards.equals(cards)) {
      forget(tenant);
    }
    Shelf known = shelves.remove(tenant);
    Shelf shelf = known == null ? new Shelf() : known;
    shelf.cards = cards;
    shelves.put(tenant, shelf);
    if (shelves.size() > MAX_TENANTS) {
      forget(shelves.keySet().iterator().next());
    }
    return shelf;
  }

  private void forget(String tenant) {
    Shelf shelf = shelves.remove(tenant);
    if (shelf != null) {
      shelf.spares.forEach(spare -> spare.process().kill());
      shelf.spares.clear();
    }
  }

  private void refillLater(String tenant, Shelf shelf, Duration delay) {
    if (shelf.refill != null) {
      shelf.refill.cancel(false);
    }
    shelf.refill =
        thread.schedule(() -> refillIfDue(tenant, shelf), delay.toMillis(), TimeUnit.MILLISECONDS);
  }

  private void refillIfDue(String tenant, Shelf shelf) {
    long nanos = System.nanoTime() - shelf.lastTakenNanos;
    if (working() > cores && !shelf.rushed && nanos < DELAY_WHEN_OVERLOADED.toNanos()) {
      refillLater(tenant, shelf, DELAY_AT_IDLE_PRIORITY);
    } else {
      refill(tenant);
    }
  }

  private void refill(String tenant) {
    Shelf shelf = shelves.get(tenant);
    if (shelf == null || closed || wanted == 0) {
      return;
    }
    try {
      while (shelf.spares.size() < wanted + (shelf.rushed ? 1 : 0)) {
        boolean idle = mayIdle && (!running.isEmpty() || !shelf.spares.isEmpty());
        shelve(tenant, shelf, starter.start(tenant, shelf.cards, idle));
      }
    } catch (IOException e) {
      LOG.warn("cannot start a spare worker: {}", e.getMessage());
    }
  }

  private void shelve(String tenant, Shelf shelf, WorkerProcess process) {
    Spare spare = new Spare(process);
    shelf.spares.add(spare);
    var unused = process.exit().thenAcceptAsync(exit -> lost(tenant, shelf, spare, exit), thread);
    optimizeIfQuiet();
  }

  private void optimizeIfQuiet() {
    boolean isQuiet = 2 * working() < cores;
    for (Shelf shelf : shelves.values()) {
      shelf.spares.forEach(spare -> spare.process().optimize(isQuiet));
    }
    if (review != null) {
      review.cancel(false);
    }
    if (!running.isEmpty() && !closed) {
      review = thread.schedule(this::optimizeIfQuiet, REVIEW.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  private long working() {
    return running.stream().filter(WorkerProcess::isWorking).count();
  }

  private void lost(String tenant, Shelf shelf, Spare spare, Exit exit) {
    if (!shelf.spares.remove(spare) || closed) {
      return;
    }
    LOG.warn("spare worker {} {}", spare.process().pid(), exit.details());
    // One that never got warm would fail again and again; the next session tries anew.
    if (spare.process().isWarm()) {
      refillLater(tenant, shelf, DELAY_AT_IDLE_PRIORITY);
    }
  }
}
