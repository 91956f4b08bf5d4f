package org.clpool.cli.setup;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Address;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.JoinReply;
import org.clpool.proto.JoinRequest;
import org.clpool.proto.Login;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool join`. */
@Command(
    name = "join",
    description = {
      "Make this host a node of a pool. `clpool invite node` prints the whole line.",
      "It gives the agent's service a token of its own, starts it, and waits until it serves. If"
          + " that fails, the host is left as it was, and the line still works."
    })
public final class JoinCommand implements Runnable {
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(30);

  @Parameters(
      index = "0",
      paramLabel = "INVITATION",
      description = "The secret that lets one node in.")
  private String secret = "";

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "BROKER",
      description = "Addresses of the broker. The first that answers is kept.")
  private List<String> ways = new ArrayList<>();

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "The node's name (default: the host's).")
  private @Nullable String name;

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "Where the agent serves (default: 0.0.0.0:7471, unless it was given another).")
  private @Nullable String listen;

  @Override
  public void run() {
    Token invitation = invitation();
    List<Address> all = ways.stream().flatMap(way -> Values.brokerAddresses(way).stream()).toList();
    try (BrokerConnection broker =
            BrokerConnection.open(all, invitation, Login.Purpose.PURPOSE_JOIN);
        Changes changes = new Changes()) {
      Optional<String> lack = LocalAgent.lackOfDevices();
      if (lack.isPresent()) {
        throw new UserException(lack.get() + ". Then run this line again");
      }
      Service.AGENT.require("join");
      requireNoOtherPool(invitation);
      Optional<Token> earlier = LocalAgent.token().filter(invitation::isOfSamePool);
      OptionsFile options = options(wayTo(broker.address()));
      String node = LocalAgent.name(options);
      JoinRequest.Builder accept = JoinRequest.newBuilder();
      accept.getAcceptBuilder().setNode(node);
      String token = ask(broker, accept).getAccepted().getToken();
      System.out.println("The agent will listen on " + Service.AGENT.listen(options) + ".");
      LocalAgent.start(options, token, changes);
      JoinRequest.Builder finish =
          JoinRequest.newBuilder().setFinish(JoinRequest.Finish.getDefaultInstance());
      Service.AGENT.await(() -> ask(broker, finish));
      changes.keep();
      System.out.printf(
          "This host is now the node %s. To shut it out, run `clpool token revoke %s` on the"
              + " broker's host.%n",
          node, Token.parse(token).id());
      earlier.ifPresent(
          old ->
              System.out.printf(
                  "Joining did not revoke its earlier token. Unless another machine uses that, run"
                      + " `clpool token revoke %s` there.%n",
                  old.id()));
    }
  }

  private Token invitation() {
    try {
      return Token.parse(secret);
    } catch (UserException e) {
      throw new UserException(
          "the invitation is mistyped or cut short. Copy the whole line again", e);
    }
  }

  /** The list of brokers that has the one which answered. */
  private String wayTo(Address broker) {
    return ways.stream()
        .filter(way -> Values.brokerAddresses(way).contains(broker))
        .map(way -> String.join(",", Values.parseBrokers(way)))
        .findFirst()
        .orElseThrow();
  }

  private static void requireNoOtherPool(Token invitation) {
    boolean isOfAnother =
        LocalAgent.token().filter(old -> !old.isOfSamePool(invitation)).isPresent();
    if (isOfAnother && Service.AGENT.isInUse()) {
      throw new UserException(
          "this host is a node of another pool. Take it out with `systemctl disable --now"
              + " clpool-agent`, and run this line again");
    }
  }

  private OptionsFile options(String brokers) {
    OptionsFile options = Service.AGENT.options().with("--broker", brokers);
    if (name != null) {
      options = options.with("--name", name);
    }
    Address own = Service.AGENT.listen(options);
    if (listen != null) {
      return options.with("--listen", Values.tcp("--listen", listen, Address.AGENT_PORT));
    }
    return HostAddresses.isLocal(own)
        ? options.with("--listen", Address.tcp("0.0.0.0", own.port()))
        : options;
  }

  private static JoinReply ask(BrokerConnection broker, JoinRequest.Builder request) {
    try {
      broker.send(request.build());
      JoinReply reply = broker.receive(JoinReply.parser(), ANSWER_TIMEOUT);
      if (reply.hasRefusal()) {
        throw new RefusedException(reply.getRefusal());
      }
      return reply;
    } catch (IOException e) {
      throw new UserException(
          "the broker hung up, or the invitation expired meanwhile. Run this line again", e);
    }
  }
}
