package org.clpool.broker;

import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.clpool.broker.store.EtcdStore;
import org.clpool.proto.Daemon;
import org.clpool.proto.UserException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands by until no other broker leads, leads while etcd confirms it, and stands by again. */
final class Election implements AutoCloseable {
  /** Called on the election's thread. */
  interface Candidate {
    void beginTerm() throws IOException;

    /** Returns when the term can write nothing more. */
    void endTerm();
  }

  private static final Logger LOG = LoggerFactory.getLogger(Election.class);
  private static final long POLL_MS = 250;

  private final CountDownLatch stop = new CountDownLatch(1);
  private final Thread thread = new Thread(this::run, "election");
  private final EtcdStore etcd;
  private final String name;
  private final Candidate candidate;
  private volatile boolean reachesEtcd = true;

  Election(EtcdStore etcd, String name, Candidate candidate) {
    this.etcd = etcd;
    this.name = name;
    this.candidate = candidate;
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  boolean reachesEtcd() {
    return reachesEtcd;
  }

  /** Hands the lead on at once. */
  @Override
  public void close() {
    stop.countDown();
    try {
      thread.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void run() {
    LOG.info("standing by");
    do {
      try {
        boolean elected = etcd.tryToLead(name);
        reachesEtcd = true;
        if (elected) {
          lead();
        }
      } catch (IOException | UserException e) {
        if (reachesEtcd) {
          LOG.warn("cannot lead, and will keep trying: {}", e.getMessage());
        }
        reachesEtcd = false;
      } catch (RuntimeException e) {
        LOG.error("the election failed; please report this", e);
      }
    } while (Daemon.pause(stop, POLL_MS));
  }

  /** The lead is renewed on a thread of its own, as reading a large pool may outlast it. */
  private void lead() throws IOException {
    FutureTask<Boolean> renewing = new FutureTask<>(this::renew);
    Daemon.start(renewing, "election-renewer");
    try {
      candidate.beginTerm();
      LOG.info("this broker leads");
      if (renewing.get()) {
        LOG.warn("this broker has lost the lead");
      }
    } catch (ExecutionException e) {
      if (e.getCause() instanceof IOException unconfirmed) {
        throw unconfirmed;
      }
      throw new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      candidate.endTerm();
      renewing.cancel(true);
      etcd.resign();
      LOG.info("this broker no longer leads");
    }
  }

  /** True when the lead is lost, and false when it is time to stop. */
  private boolean renew() throws IOException {
    while (etcd.renew()) {
      if (!Daemon.pause(stop, POLL_MS)) {
        return false;
      }
    }
    return true;
  }
}
