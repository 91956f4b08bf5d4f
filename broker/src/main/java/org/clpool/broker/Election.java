package org.clpool.broker;

import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.clpool.broker.store.EtcdStore;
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
  private static final long LEASE_NS = TimeUnit.SECONDS.toNanos(EtcdStore.LEASE_SECONDS);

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
    } while (pause());
  }

  private void lead() throws IOException {
    try {
      candidate.beginTerm();
      LOG.info("this broker leads");
      long renewedAtNs = System.nanoTime();
      while (pause()) {
        long askedAtNs = System.nanoTime();
        try {
          if (!etcd.renew()) {
            break;
          }
          renewedAtNs = askedAtNs;
        } catch (IOException e) {
          if (System.nanoTime() - renewedAtNs >= LEASE_NS) {
            throw e;
          }
        }
      }
    } finally {
      candidate.endTerm();
      etcd.resign();
      LOG.info("this broker no longer leads");
    }
  }

  /** False when it is time to stop. */
  private boolean pause() {
    try {
      return !stop.await(POLL_MS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
