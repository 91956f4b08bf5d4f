package org.clpool.broker.store;

import io.etcd.jetcd.Client;
import io.etcd.jetcd.ClientBuilder;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * Gets an answer from whichever member of etcd gives one. A member that has stopped or has no
 * leader stays connected, so jetcd's own balancing would keep sending it calls.
 */
final class EtcdMembers implements AutoCloseable {
  /** A request goes to the next member as well after this share of its time. */
  private static final int TURNS = 10;

  private record Outcome<T>(int member, T answer, @Nullable Throwable failure) {}

  private final List<URI> endpoints;
  private final List<Client> clients = new ArrayList<>();

  /** The member that answered last. */
  private volatile int preferred;

  EtcdMembers(EtcdConfig config) {
    endpoints = config.endpoints();
    SslContext tls = endpoints.get(0).getScheme().equals("https") ? tls(config) : null;
    for (URI endpoint : endpoints) {
      ClientBuilder builder =
          Client.builder()
              .endpoints(endpoint)
              // A member without a leader then refuses at once.
              .header("hasleader", "true")
              .waitForReady(false)
              .retryMaxAttempts(0)
              .maxInboundMessageSize(Integer.MAX_VALUE);
      clients.add((tls == null ? builder : builder.sslContext(tls)).build());
    }
  }

  /**
   * The first answer. etcd may carry the request out more than once, and a member that wakes up may
   * do so long after this has returned.
   */
  <T> T ask(Duration timeout, Function<Client, CompletableFuture<T>> request) throws IOException {
    BlockingQueue<Outcome<T>> outcomes = new LinkedBlockingQueue<>();
    long deadlineNs = System.nanoTime() + timeout.toNanos();
    IOException failure = new IOException("etcd does not answer");
    int first = preferred;
    for (int turn = 0; System.nanoTime() - deadlineNs < 0; turn++) {
      int member = (first + turn) % clients.size();
      var unused =
          request
              .apply(clients.get(member))
              .whenComplete((answer, error) -> outcomes.add(new Outcome<>(member, answer, error)));
      long turnEndsNs = System.nanoTime() + timeout.toNanos() / TURNS;
      for (Outcome<T> next; (next = poll(outcomes, turnEndsNs, deadlineNs)) != null; ) {
        Throwable error = next.failure();
        if (error == null) {
          preferred = next.member();
          return next.answer();
        }
        failure = describe(next.member(), error);
        // The last turn of each round is waited out, which spares members that all refuse.
        if (next.member() == member && (turn + 1) % clients.size() != 0) {
          break;
        }
      }
    }
    throw failure;
  }

  @Override
  public void close() {
    clients.forEach(Client::close);
  }

  private static <T> @Nullable T poll(BlockingQueue<T> queue, long untilNs, long deadlineNs)
      throws InterruptedIOException {
    long nowNs = System.nanoTime();
    try {
      return queue.poll(Math.min(untilNs - nowNs, deadlineNs - nowNs), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the broker is stopping");
    }
  }

  private IOException describe(int member, Throwable error) {
    return new IOException(
        "etcd at " + endpoints.get(member) + ": " + UserException.describe(root(error)), error);
  }

  static Throwable root(Throwable error) {
    Throwable cause = error.getCause();
    return cause == null ? error : root(cause);
  }

  private static SslContext tls(EtcdConfig config) {
    Path authority = config.authority();
    Path certificate = config.certificate();
    Path key = config.key();
    try {
      SslContextBuilder tls = GrpcSslContexts.forClient();
      if (authority != null) {
        tls.trustManager(authority.toFile());
      }
      if (certificate != null && key != null) {
        tls.keyManager(certificate.toFile(), key.toFile());
      }
      return tls.build();
    } catch (IOException | IllegalArgumentException e) {
      throw new UserException(
          "cannot use the certificates for etcd (PEM, with a PKCS #8 key): " + e.getMessage(), e);
    }
  }
}
