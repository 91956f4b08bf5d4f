package org.clpool.agent.spawn;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.clpool.agent.limits.Member;
import org.clpool.agent.link.Link;
import org.clpool.agent.link.Posix;
import org.clpool.proto.Daemon;
import org.clpool.proto.FromSupervisor;
import org.clpool.proto.Preparation;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.ToSupervisor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker as its supervisor holds it: the link, and the launcher that is the worker's parent. One
 * thread of its own reads the link and completes the futures. Any thread may call.
 */
public final class WorkerProcess implements Member {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerProcess.class);
  private static final int MAX_DEVICES = 1024;
  private static final long LAST_WORDS_MILLIS = 1000;
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(3);

  private final Posix.Child launcher;
  private final Link link;
  private final Function<Member, Optional<String>> coroner;
  private final List<ProbedDevice> found = new ArrayList<>();
  private final CompletableFuture<List<ProbedDevice>> devices = new CompletableFuture<>();
  private final CompletableFuture<List<ProbedDevice>> described = new CompletableFuture<>();
  private final CompletableFuture<Exit> exit = new CompletableFuture<>();
  private final AtomicBoolean mayOptimize = new AtomicBoolean();
  private volatile @Nullable Consumer<ToSupervisor> session;
  private volatile @Nullable String stoppedFor;
  private volatile long pid;
  private volatile long heardNanos;
  private volatile boolean warm;
  private volatile boolean ending;

  private WorkerProcess(Posix.Child launcher, Function<Member, Optional<String>> coroner) {
    this.coroner = coroner;
    this.launcher = launcher;
    this.link = Link.toWorker(launcher.link());
  }

  /** Starts a launcher's command line. */
  public static WorkerProcess start(List<String> command, Map<String, String> environment)
      throws IOException {
    return start(command, environment, gone -> Optional.empty());
  }

  /** {@code coroner} is told when the worker is gone, and gives the bound that it may have hit. */
  static WorkerProcess start(
      List<String> command,
      Map<String, String> environment,
      Function<Member, Optional<String>> coroner)
      throws IOException {
    WorkerProcess process = new WorkerProcess(Posix.spawn(command, environment), coroner);
    Daemon.start(process::attend, "worker-link");
    return process;
  }

  @Override
  public long pid() {
    return pid;
  }

  @Override
  public boolean isServing() {
    return session != null;
  }

  @Override
  public void stop(String why) {
    if (stoppedFor == null && isServing()) {
      stoppedFor = why;
      send(FromSupervisor.newBuilder().setEnd(why).build(), Link.NONE);
      CompletableFuture.delayedExecutor(LAST_WORDS_MILLIS, TimeUnit.MILLISECONDS)
          .execute(this::kill);
    } else {
      kill();
    }
  }

  public boolean isWarm() {
    return warm;
  }

  /** A session that works reports each second. One that is only about to begin counts too. */
  boolean isWorking() {
    return !isServing() || System.nanoTime() - heardNanos < IDLE_NANOS;
  }

  /** Whether the worker is dead or being killed. */
  public boolean isEnding() {
    return ending;
  }

  /** Completes only for a worker that was asked to probe, and did. */
  public CompletableFuture<List<ProbedDevice>> devices() {
    return devices;
  }

  /** Completes after {@link #devices} and {@link #prepare}, with those that could be opened. */
  public CompletableFuture<List<ProbedDevice>> described() {
    return described;
  }

  /** Until this call, the worker opens no device unless it gets a session. */
  public WorkerProcess prepare(Preparation preparation) {
    if (!send(FromSupervisor.newBuilder().setPreparation(preparation).build(), Link.NONE)) {
      kill();
    }
    return this;
  }

  /** Says whether a warm spare may optimize its code, which takes seconds of CPU time. */
  public void optimize(boolean may) {
    if (mayOptimize.getAndSet(may) != may) {
      send(FromSupervisor.newBuilder().setOptimize(may).build(), Link.NONE);
    }
  }

  /** Completes when the worker, all that it started and its scratch directory are gone. */
  public CompletableFuture<Exit> exit() {
    return exit;
  }

  /** Hands every later message to a session, on this worker's thread. Blocking slows the worker. */
  public void reportTo(Consumer<ToSupervisor> session) {
    heardNanos = System.nanoTime();
    this.session = session;
  }

  /** Sends without waiting, with a socket or {@link Link#NONE}. False if it is not taken. */
  public boolean send(FromSupervisor message, int socket) {
    return link.send(message, socket);
  }

  /** Gives a worker that started at idle priority the normal one. */
  public void promote() {
    promote(false);
  }

  /**
   * Promotes it as batch work, for a driver that computes on the host's cores. Such a driver's
   * threads wake each other for every command, and must not preempt the one that holds their lock.
   */
  public void promoteAsBatch() {
    promote(true);
  }

  private synchronized void promote(boolean batch) {
    // Until it is ending, the launcher is not reaped, so its id cannot be another process's.
    if (!ending) {
      Posix.promote(launcher.pid(), batch);
    }
  }

  public synchronized void kill() {
    ending = true;
    link.hangUp();
  }

  private void attend() {
    ErrorLog errors = new ErrorLog(readPid());
    Thread copier = Daemon.start(() -> errors.copy(launcher.errors()), "worker-errors");
    try {
      for (ByteBuffer bytes = link.receive(); bytes != null; bytes = link.receive()) {
        take(ToSupervisor.parseFrom(bytes));
      }
    } catch (IOException e) {
      LOG.warn("ending worker {}, whose message cannot be read: {}", pid, e.getMessage());
    } finally {
      kill();
      link.close();
      int status = Posix.waitFor(launcher.pid());
      try {
        copier.join(LAST_WORDS_MILLIS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
      String bound = coroner.apply(this).orElse(stoppedFor);
      exit.complete(new Exit(status, errors.tail(), bound));
    }
  }

  /** The launcher sends it before the worker runs. */
  private long readPid() {
    try {
      ByteBuffer first = link.receive();
      if (first != null && first.remaining() == Integer.BYTES) {
        pid = first.order(ByteOrder.nativeOrder()).getInt();
      }
    } catch (IOException e) {
      kill();
    }
    return pid;
  }

  private void take(ToSupervisor message) {
    Consumer<ToSupervisor> listener = session;
    if (listener != null) {
      heardNanos = System.nanoTime();
      listener.accept(message);
    } else if (message.hasDevice() && found.size() < MAX_DEVICES && !described.isDone()) {
      found.add(message.getDevice());
    } else if (message.hasProbed()) {
      (devices.isDone() ? described : devices).complete(List.copyOf(found));
      found.clear();
    } else if (message.hasWarm() && !warm) {
      warm = true;
      LOG.debug("worker {} is warm", pid);
    }
  }
}
