package org.clpool.agent;

import static org.clpool.proto.Refusal.Reason.REASON_BUSY;
import static org.clpool.proto.Refusal.Reason.REASON_UNAVAILABLE;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.clpool.proto.Address;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.Daemon;
import org.clpool.proto.FromAgent;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Login;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Register;
import org.clpool.proto.Text;
import org.clpool.proto.ToAgent;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a node registered; see agent.proto. One thread dials and reads, and one for each connection
 * sends heartbeats, so that a slow broker never holds up the agent's own thread.
 */
final class BrokerLink implements AutoCloseable {
  /** The node, as the link's threads call it. Both calls may block briefly. */
  interface Node {
    Heartbeat heartbeat();

    void received(ToAgent message);
  }

  private static final Logger LOG = LoggerFactory.getLogger(BrokerLink.class);
  private static final Duration REGISTER_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration REDIAL_PAUSE = Duration.ofMillis(500);
  private static final Duration LEAVE_TIMEOUT = Duration.ofSeconds(2);
  private static final int MISSED_HEARTBEATS = 5;

  /** Paces the heartbeats that changes ask for, which a worker can cause at will. */
  private static final long MIN_HEARTBEAT_GAP_MILLIS = 10;

  /** Longer than a broker takes to notice that this node's last agent has fallen silent. */
  private static final int TRIES_FOR_A_TAKEN_NAME = 30;

  private final List<Address> brokers;
  private final Token token;
  private final BlockingQueue<Boolean> news = new ArrayBlockingQueue<>(1);
  private final CompletableFuture<Void> joined = new CompletableFuture<>();
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private volatile @Nullable BrokerConnection connection;
  private volatile boolean closed;
  private String lastComplaint = "";

  BrokerLink(List<Address> brokers, Token token) {
    this.brokers = List.copyOf(brokers);
    this.token = token;
  }

  /**
   * Completes at the first registration, and fails if that is refused for good. Later refusals only
   * get logged, as running programs need no broker.
   */
  CompletableFuture<Void> start(Register register, Node node) {
    Daemon.start(() -> run(register, node), "broker-link");
    return joined;
  }

  /** Asks for a heartbeat now. Any thread may call. */
  void hurry() {
    news.offer(true);
  }

  /**
   * Sends a last heartbeat, so that the broker knows that the node has left and not failed. It
   * waits for the broker to hang up: one that wrote to a closed connection would read no further.
   */
  void leave(Supplier<Heartbeat> last) {
    BrokerConnection open = connection;
    if (open == null || !joined.isDone()) {
      return;
    }
    try {
      synchronized (this) {
        closed = true;
        send(open, last.get());
        open.stopSending();
      }
      ended.completeOnTimeout(null, LEAVE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS).join();
    } catch (IOException e) {
      LOG.debug("the broker missed the last heartbeat: {}", e.getMessage());
    }
  }

  @Override
  public void close() {
    closed = true;
    BrokerConnection open = connection;
    if (open != null) {
      open.close();
    }
  }

  private void run(Register register, Node node) {
    int takenTries = 0;
    while (!closed) {
      try (BrokerConnection open =
          BrokerConnection.open(brokers, token, Login.Purpose.PURPOSE_AGENT)) {
        connection = open;
        if (!closed) {
          serve(open, register, node);
        }
      } catch (RefusedException e) {
        boolean mayPass =
            e.reason() == REASON_UNAVAILABLE
                || (e.reason() == REASON_BUSY && ++takenTries < TRIES_FOR_A_TAKEN_NAME);
        if (!mayPass && joined.completeExceptionally(e)) {
          return;
        }
        complain(e.getMessage());
      } catch (IOException | RejectedExecutionException e) {
        complain("lost the broker: " + UserException.describe(e));
      }
      if (closed) {
        break;
      }
      try {
        Thread.sleep(REDIAL_PAUSE.toMillis());
      } catch (InterruptedException e) {
        return;
      }
    }
    ended.complete(null);
  }

  private void serve(BrokerConnection open, Register register, Node node) throws IOException {
    Register.Builder current = register.toBuilder().setState(node.heartbeat());
    open.send(FromAgent.newBuilder().setRegister(current).build());
    ToAgent first = receive(open, REGISTER_TIMEOUT);
    if (!first.hasRegistered()) {
      throw new IOException("it did not answer the registration");
    }
    node.received(first);
    LOG.info("node {} joined the pool at {}", register.getName(), open.address());
    lastComplaint = "";
    joined.complete(null);
    Duration period = Duration.ofMillis(Math.max(1, first.getRegistered().getHeartbeatMs()));
    Thread heart = Daemon.start(() -> beat(open, node, period), "heartbeat");
    try {
      while (true) {
        ToAgent order = receive(open, period.multipliedBy(MISSED_HEARTBEATS));
        if (!closed) {
          node.received(order);
        }
      }
    } finally {
      heart.interrupt();
    }
  }

  private void beat(BrokerConnection open, Node node, Duration period) {
    try {
      while (!closed) {
        news.poll(period.toMillis(), TimeUnit.MILLISECONDS);
        synchronized (this) {
          if (!closed) {
            send(open, node.heartbeat());
          }
        }
        Thread.sleep(MIN_HEARTBEAT_GAP_MILLIS);
      }
    } catch (IOException | InterruptedException | RejectedExecutionException over) {
      open.close();
    }
  }

  private static void send(BrokerConnection open, Heartbeat heartbeat) throws IOException {
    open.send(FromAgent.newBuilder().setHeartbeat(heartbeat).build());
  }

  private static ToAgent receive(BrokerConnection open, Duration timeout) throws IOException {
    ToAgent message = open.receive(ToAgent.parser(), timeout);
    if (message.hasRefusal()) {
      throw new RefusedException(message.getRefusal());
    }
    return message;
  }

  private void complain(@Nullable String why) {
    String complaint = Text.harmless(String.valueOf(why));
    if (!closed && !complaint.equals(lastComplaint)) {
      LOG.warn("{}; trying again", complaint);
    }
    lastComplaint = complaint;
  }
}
