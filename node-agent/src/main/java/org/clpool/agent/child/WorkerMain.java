package org.clpool.agent.child;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.clpool.agent.link.Link;
import org.clpool.agent.link.Posix;
import org.clpool.proto.FromSupervisor;
import org.clpool.proto.Preparation;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.ToSupervisor;
import org.clpool.worker.Session;
import org.clpool.worker.Worker;

/**
 * A worker process. The main thread reads the link and never waits for anything else, a second
 * makes and warms the worker, and a third carries out the supervisor's orders.
 */
public final class WorkerMain {
  /** The argument that makes it report the node's devices first. */
  public static final String PROBE = "probe";

  /** The argument that makes it warm up and wait for a session. */
  public static final String SERVE = "serve";

  /** The argument that makes it warm up and exit, so that the JVM archives its classes. */
  public static final String REHEARSE = "rehearse";

  /** The exit status after an exception that nothing caught. */
  public static final int INTERNAL_ERROR = 70;

  private static final int MAX_ORDERS = 256;
  private static final long USAGE_PERIOD_MILLIS = 1000;

  /**
   * After so long with no work, C's heap is trimmed. The driver's compiler leaves tens of megabytes
   * free there, and so does the JIT, up to five seconds after its own work.
   */
  private static final int QUIET_PERIODS = 7;

  private record Order(FromSupervisor message, int socket) {}

  private final Link link = Link.toSupervisor();
  private final CompletableFuture<Preparation> preparation = new CompletableFuture<>();
  private final CompletableFuture<Worker> made = new CompletableFuture<>();
  private final CompletableFuture<LinkedHost> host = new CompletableFuture<>();
  private final BlockingQueue<Order> orders = new ArrayBlockingQueue<>(MAX_ORDERS);
  private final Semaphore news = new Semaphore(0);
  private volatile boolean assigned;
  private volatile boolean mayOptimize;

  private WorkerMain() {}

  public static void main(String[] arguments) throws IOException {
    // A worker that has lost a thread would hang its program.
    Thread.setDefaultUncaughtExceptionHandler(WorkerMain::die);
    WorkerMain process = new WorkerMain();
    new Thread(() -> process.prepare(List.of(arguments)), "prepare").start();
    new Thread(process::obey, "orders").start();
    process.listen();
    Posix.exit(0);
  }

  @SuppressWarnings("CatchAndPrintStackTrace") // The supervisor logs standard error.
  private static void die(Thread thread, Throwable cause) {
    try {
      cause.printStackTrace();
      System.err.println("thread " + thread.getName() + " failed: " + cause);
    } finally {
      Runtime.getRuntime().halt(INTERNAL_ERROR);
    }
  }

  private void prepare(List<String> tasks) {
    Worker worker = new Worker();
    if (tasks.contains(PROBE)) {
      report(worker.list());
      report(worker.describe(preparation.join().getDescribeList()));
    }
    made.complete(worker);
    if (!assigned && (tasks.contains(SERVE) || tasks.contains(REHEARSE))) {
      LinkedHost.loadMessages();
      warmUp(worker, Worker.Warmth.QUICK, () -> assigned);
      link.send(ToSupervisor.newBuilder().setWarm(true).build());
      if (tasks.contains(SERVE)) {
        optimize(worker);
      }
    }
    if (tasks.contains(REHEARSE)) {
      System.exit(0);
    }
  }

  private void optimize(Worker worker) {
    for (boolean isDone = false; !isDone && !assigned; ) {
      news.acquireUninterruptibly();
      news.drainPermits();
      if (mayOptimize && !assigned) {
        warmUp(worker, Worker.Warmth.OPTIMIZED, () -> assigned || !mayOptimize);
        isDone = news.availablePermits() == 0;
      }
    }
  }

  private void warmUp(Worker worker, Worker.Warmth warmth, BooleanSupplier stop) {
    worker.warmUp(preparation.join().getPractice(), warmth, stop);
    if (!assigned) {
      System.gc();
    }
  }

  private void report(List<ProbedDevice> devices) {
    for (ProbedDevice device : devices) {
      if (!link.send(ToSupervisor.newBuilder().setDevice(device).build())) {
        throw new IllegalStateException("cannot report device " + device.getIndex());
      }
    }
    link.send(ToSupervisor.newBuilder().setProbed(true).build());
  }

  private void listen() throws IOException {
    for (ByteBuffer bytes = link.receive(); bytes != null; bytes = link.receive()) {
      FromSupervisor message = FromSupervisor.parseFrom(bytes);
      int socket = link.passedDescriptor();
      if (message.hasAssignment()) {
        assigned = true;
        news.release();
      }
      if (message.hasPreparation()) {
        preparation.complete(message.getPreparation());
      } else if (message.hasOptimize()) {
        mayOptimize = message.getOptimize();
        news.release();
      } else if (message.hasAnswer()) {
        host.join().answered(message.getAnswer(), socket);
      } else if (message.hasRoom()) {
        made.join().session().take(message.getRoom());
      } else if (message.hasTurn() && made.isDone() && made.join().isAssigned()) {
        // Only the recall of a standing grant can come so early that it waits among the orders.
        made.join().session().take(message.getTurn());
      } else if (!orders.offer(new Order(message, socket)) && socket != Link.NONE) {
        Posix.close(socket);
      }
    }
  }

  private void obey() {
    Worker worker = made.join();
    LinkedHost linked = new LinkedHost(link, worker);
    host.complete(linked);
    try {
      Order first;
      while ((first = orders.poll(QUIET_PERIODS * USAGE_PERIOD_MILLIS, TimeUnit.MILLISECONDS))
          == null) {
        Posix.trimHeap();
      }
      worker.assign(first.message().getAssignment(), linked);
      Session session = worker.session();
      for (long quiet = 0; ; ) {
        Order order = orders.poll(USAGE_PERIOD_MILLIS, TimeUnit.MILLISECONDS);
        if (order == null) {
          quiet = linked.reportUsage() ? 0 : quiet + 1;
          if (quiet == QUIET_PERIODS) {
            Posix.trimHeap();
          }
        } else if (order.message().hasEnd()) {
          session.end(order.message().getEnd());
        } else if (order.message().hasLeave()) {
          session.leave(order.message().getLeave());
        } else if (order.message().hasTurn()) {
          session.take(order.message().getTurn());
        } else if (order.socket() != Link.NONE) {
          session.attach(order.socket(), order.message().getAttachment());
        }
      }
    } catch (InterruptedException e) {
      throw new IllegalStateException("nothing interrupts this thread", e);
    }
  }
}
