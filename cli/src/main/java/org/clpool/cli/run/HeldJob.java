package org.clpool.cli.run;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.clpool.cli.terminal.Progress;
import org.clpool.proto.Address;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CheckLink;
import org.clpool.proto.CloseJob;
import org.clpool.proto.Daemon;
import org.clpool.proto.Departing;
import org.clpool.proto.FindDevices;
import org.clpool.proto.FromBroker;
import org.clpool.proto.Lease;
import org.clpool.proto.Login;
import org.clpool.proto.ReclaimJob;
import org.clpool.proto.Refusal.Reason;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** A job that this process holds, through restarts and failovers of the broker. */
final class HeldJob implements AutoCloseable {
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);
  private static final long CHECK_MS = 2_000;
  private static final long REDIAL_MS = 500;
  private static final long CLOSE_MS = 2_000;

  private final CountDownLatch closing = new CountDownLatch(1);
  private final Thread keeper = new Thread(this::keep, "job-keeper");
  private final Thread checker = new Thread(this::check, "job-checker");
  private final List<Address> brokers;
  private final Token token;
  private final Consumer<RefusedException> lost;
  private final Lease lease;
  private final boolean opened;
  private volatile BrokerConnection connection;

  // Guarded by this.
  private Consumer<Lease> saver = unsaved -> {};
  private long savedEdition;

  /**
   * Opens or joins a job, as the request says, or throws a UserException.
   *
   * @param lost is told, on another thread, if a broker later says that the job is over
   */
  HeldJob(
      List<Address> brokers,
      Token token,
      ToBroker request,
      Patience patience,
      Consumer<RefusedException> lost) {
    this.brokers = brokers;
    this.token = token;
    this.lost = lost;
    opened = request.hasOpenJob();
    connection =
        Progress.during(
            () -> "waiting for a broker",
            () ->
                patience.retry(
                    () -> BrokerConnection.open(brokers, token, Login.Purpose.PURPOSE_JOB),
                    HeldJob::isPassing));
    String limit = Text.duration(patience.leftMs());
    lease =
        Progress.during(
            () -> "waiting for devices, for up to " + limit, () -> acquire(request, patience));
  }

  private static boolean isPassing(RuntimeException failure) {
    return failure instanceof RefusedException refused
        && refused.reason() == Reason.REASON_UNAVAILABLE;
  }

  /** Keeps holding it from now on. {@code save} gets the lease now, and again after each move. */
  synchronized Lease hold(Consumer<Lease> save) {
    save.accept(lease);
    saver = save;
    savedEdition = lease.getEdition();
    for (Thread thread : List.of(keeper, checker)) {
      thread.setDaemon(true);
      thread.start();
    }
    return lease;
  }

  /** Ends a job that was opened here. Where no broker answers, the job lapses by itself. */
  @Override
  public void close() {
    synchronized (this) {
      closing.countDown();
    }
    try {
      if (opened) {
        connection.send(ToBroker.newBuilder().setCloseJob(CloseJob.getDefaultInstance()).build());
        // The broker hangs up once the devices are free.
        keeper.join(CLOSE_MS);
      } else {
        connection.send(ToBroker.newBuilder().setDeparting(Departing.getDefaultInstance()).build());
      }
    } catch (IOException brokerIsDown) {
      // See above.
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      connection.close();
    }
  }

  /** A request that waits for devices outlasts its broker too, though not its place in line. */
  private Lease acquire(ToBroker request, Patience patience) {
    ToBroker.Builder next = request.toBuilder();
    while (true) {
      long startNs = System.nanoTime();
      long leftMs = patience.leftMs();
      if (opened) {
        next.getOpenJobBuilder().getRequestBuilder().setWaitMs(leftMs);
      }
      try {
        return connection.call(next.build(), ANSWER_TIMEOUT.plusMillis(leftMs)).getLease();
      } catch (RefusedException e) {
        connection.close();
        throw e;
      } catch (IOException e) {
        do {
          patience.spend(startNs);
          startNs = System.nanoTime();
          if (patience.leftMs() == 0 || !Daemon.pause(closing, REDIAL_MS)) {
            throw UserException.of("the broker at " + connection.address() + " did not answer", e);
          }
        } while (!redial());
      }
    }
  }

  private boolean redial() {
    try {
      connection = BrokerConnection.open(brokers, token, Login.Purpose.PURPOSE_JOB);
      return true;
    } catch (RefusedException e) {
      if (e.reason() != Reason.REASON_UNAVAILABLE) {
        throw e;
      }
      return false;
    }
  }

  private void keep() {
    ToBroker reclaim =
        ToBroker.newBuilder()
            .setReclaimJob(ReclaimJob.newBuilder().setClaim(lease.getClaim()))
            .build();
    try {
      listen();
      for (long delayMs = 0; Daemon.pause(closing, delayMs); delayMs = REDIAL_MS) {
        if (redial()) {
          try {
            connection.send(reclaim);
          } catch (IOException e) {
            continue;
          }
          listen();
        }
      }
    } catch (RefusedException e) {
      if (closing.getCount() > 0) {
        lost.accept(e);
      }
    }
  }

  /** Returns when the link is gone; throws if the job is. */
  private void listen() {
    try (BrokerConnection current = connection) {
      FromBroker answer;
      do {
        answer = current.receive(FromBroker.parser(), ANSWER_TIMEOUT);
        follow(answer, current);
      } while (!answer.hasRefusal());
      if (answer.getRefusal().getReason() != Reason.REASON_UNAVAILABLE) {
        throw new RefusedException(answer.getRefusal());
      }
    } catch (IOException linkIsGone) {
      // The caller dials again.
    }
  }

  private synchronized void follow(FromBroker answer, BrokerConnection current) throws IOException {
    if (answer.getAcknowledged().getEdition() > savedEdition) {
      FindDevices.Builder find = FindDevices.newBuilder().setClaim(lease.getClaim());
      current.send(ToBroker.newBuilder().setFindDevices(find).build());
    } else if (answer.getLease().getEdition() > savedEdition && closing.getCount() > 0) {
      savedEdition = answer.getLease().getEdition();
      try {
        saver.accept(answer.getLease());
      } catch (UserException e) {
        System.err.println("clpool: " + e.getMessage() + "; new processes will need the broker");
      }
    }
  }

  private void check() {
    while (Daemon.pause(closing, CHECK_MS)) {
      try {
        connection.send(ToBroker.newBuilder().setCheckLink(CheckLink.getDefaultInstance()).build());
      } catch (IOException linkIsGone) {
        // The keeper finds out too.
      }
    }
  }
}
