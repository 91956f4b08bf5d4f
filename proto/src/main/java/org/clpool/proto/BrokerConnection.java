package org.clpool.proto;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLHandshakeException;

/**
 * A logged-in, blocking connection to a broker. Any thread may send or close; one at a time
 * receives. It loads no Netty, so that short commands start quickly.
 */
public final class BrokerConnection implements AutoCloseable {
  private static final Duration GREETING_TIMEOUT = Duration.ofSeconds(2);
  private static final Duration LOGIN_TIMEOUT = Duration.ofSeconds(30);

  private final Address address;
  private final BlockingLink link;
  private final String tenant;

  private BrokerConnection(Address address, BlockingLink link, String tenant) {
    this.address = address;
    this.link = link;
    this.tenant = tenant;
  }

  /**
   * Logs in to the first broker of the list that serves.
   *
   * @throws RefusedException with REASON_UNAVAILABLE if none does, else with a broker's refusal
   */
  public static BrokerConnection open(List<Address> brokers, Token token, Login.Purpose purpose) {
    List<String> failures = new ArrayList<>();
    RefusedException refused = null;
    for (Address broker : brokers) {
      try {
        return open(broker, token, purpose);
      } catch (RefusedException e) {
        failures.add(broker + " (" + e.getMessage() + ")");
        // The word of the token's own pool says more than another pool's.
        if (e.reason() != Refusal.Reason.REASON_UNAVAILABLE
            && (refused == null || refused.reason() == Refusal.Reason.REASON_UNAUTHENTICATED)) {
          refused = new RefusedException(e.reason(), "broker " + broker + ": " + e.getMessage());
        }
      } catch (UnknownHostException e) {
        failures.add(broker + " (unknown host)");
      } catch (IOException e) {
        failures.add(broker + " (" + UserException.describe(e) + ")");
      }
    }
    if (refused != null) {
      throw refused;
    }
    throw new RefusedException(
        Refusal.Reason.REASON_UNAVAILABLE,
        "no broker serves at "
            + String.join(", ", failures)
            + ". Check the address, and that `clpool broker` runs and listens there");
  }

  /** Whether a broker of the list lets the token in. */
  public static boolean admits(List<Address> brokers, Token token, Login.Purpose purpose) {
    try {
      open(brokers, token, purpose).close();
      return true;
    } catch (RefusedException e) {
      return false;
    }
  }

  private static BrokerConnection open(Address broker, Token token, Login.Purpose purpose)
      throws IOException {
    BlockingLink link = BlockingLink.dial(broker, GREETING_TIMEOUT);
    try {
      greet(link, token, purpose);
      Login.Builder login = Login.newBuilder().setToken(token.reveal()).setPurpose(purpose);
      if (link.localAddress() instanceof InetSocketAddress tcp) {
        login.setLocalPort(tcp.getPort());
      }
      link.send(ToBroker.newBuilder().setLogin(login).build());
      FromBroker answer = FromBroker.parseFrom(link.receive(LOGIN_TIMEOUT));
      if (answer.hasRefusal()) {
        throw new RefusedException(answer.getRefusal());
      }
      return new BrokerConnection(broker, link, answer.getLoggedIn().getTenant());
    } catch (IOException | RuntimeException e) {
      link.close();
      throw e;
    }
  }

  private static void greet(BlockingLink link, Token token, Login.Purpose purpose)
      throws IOException {
    link.send(
        Greeting.newBuilder()
            .setVersion(Frames.VERSION)
            .setService(Service.SERVICE_BROKER)
            .setWantsTls(!link.isLocal())
            .build());
    GreetingReply reply = GreetingReply.parseFrom(link.receive(GREETING_TIMEOUT));
    if (reply.hasRefusal()) {
      throw new RefusedException(reply.getRefusal());
    }
    if (reply.getVersion() != Frames.VERSION) {
      throw new RefusedException(
          Refusal.Reason.REASON_VERSION,
          Frames.mismatch(Frames.VERSION, "broker", reply.getVersion()));
    }
    if (!reply.getTls()) {
      if (!link.isLocal()) {
        throw new IOException("it offers no TLS, so the token was not sent");
      }
      return;
    }
    try {
      link.startTls(token.fingerprint(), LOGIN_TIMEOUT);
    } catch (SSLHandshakeException e) {
      if (e.getCause() instanceof CertificateException) {
        throw new RefusedException(
            Refusal.Reason.REASON_UNAUTHENTICATED,
            purpose == Login.Purpose.PURPOSE_JOIN
                ? "it is not of the pool that made the invitation, which was not sent. Copy the whole line again"
                : "it is not of the pool that made this token, so the token was not sent."
                    + " Check the address, or get a token from this broker");
      }
      throw e;
    }
  }

  /** The broker that answered. */
  public Address address() {
    return address;
  }

  /** This end's address on the network that reaches the broker. */
  public SocketAddress localAddress() {
    return link.localAddress();
  }

  public String tenant() {
    return tenant;
  }

  public void send(MessageLite message) throws IOException {
    link.send(message);
  }

  /** The broker closes the connection once it has read all that was sent. */
  public void stopSending() throws IOException {
    link.stopSending();
  }

  /** Waits for the next message. The connection is closed if the time runs out. */
  public <T> T receive(Parser<T> parser, Duration timeout) throws IOException {
    return parser.parseFrom(link.receive(timeout));
  }

  /** Asks, on a connection for jobs. A refusal is thrown. */
  public FromBroker call(ToBroker request, Duration timeout) throws IOException {
    send(request);
    FromBroker answer = receive(FromBroker.parser(), timeout);
    if (answer.hasRefusal()) {
      throw new RefusedException(answer.getRefusal());
    }
    return answer;
  }

  /** Asks, on an operator's connection. A refusal is thrown. */
  public AdminReply call(AdminRequest request, Duration timeout) throws IOException {
    send(request);
    AdminReply answer = receive(AdminReply.parser(), timeout);
    if (answer.hasRefusal()) {
      throw new RefusedException(answer.getRefusal());
    }
    return answer;
  }

  /** Asks for the status, on an operator's connection. */
  public PoolStatus status(Duration timeout) throws IOException {
    AdminRequest.Empty empty = AdminRequest.Empty.getDefaultInstance();
    return call(AdminRequest.newBuilder().setStatus(empty).build(), timeout).getStatus();
  }

  @Override
  public void close() {
    link.close();
  }
}
