package org.clpool.cli.doctor;

import static org.clpool.proto.Refusal.Reason.REASON_FORBIDDEN;
import static org.clpool.proto.Refusal.Reason.REASON_UNAUTHENTICATED;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Address;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.Login;
import org.clpool.proto.NodeStatus;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** Whether a broker answers, takes the token, and has devices for it. */
record PoolChecks(Report report) {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  /** Returns whether a job is worth trying. */
  boolean run(Settings settings) {
    Optional<Token> token = readToken(settings);
    if (token.isEmpty()) {
      report.skip("broker", "it answers nobody without a token");
      return false;
    }
    List<Address> brokers = BrokerOptions.brokers(settings);
    try (BrokerConnection broker =
        BrokerConnection.open(brokers, token.get(), Login.Purpose.PURPOSE_ADMIN)) {
      report.ok("broker", broker.address() + " answers");
      report.ok("token", token.get().id() + " is valid, for tenant " + broker.tenant());
      return checkNodes(broker.status(TIMEOUT));
    } catch (RefusedException e) {
      return explain(e, brokers, token.get());
    } catch (IOException e) {
      report.fail(
          "broker", "it stopped answering (" + UserException.describe(e) + "); see its log");
      return false;
    }
  }

  private Optional<Token> readToken(Settings settings) {
    try {
      Optional<Token> token = settings.token().map(Token::parse);
      if (token.isEmpty()) {
        report.fail(
            "token",
            "none is set; give --token-file or CLPOOL_TOKEN_FILE a copy of the broker's"
                + " client.token");
      }
      return token;
    } catch (UserException e) {
      report.fail("token", String.valueOf(e.getMessage()));
      return Optional.empty();
    }
  }

  /** A token that may not see the status can still be right for an agent, or for one job. */
  private boolean explain(RefusedException refusal, List<Address> brokers, Token token) {
    if (refusal.reason() == REASON_FORBIDDEN && logsIn(brokers, token, Login.Purpose.PURPOSE_JOB)) {
      report.ok("token", token.id() + " is valid for its job");
      return true;
    }
    if (refusal.reason() == REASON_FORBIDDEN
        && logsIn(brokers, token, Login.Purpose.PURPOSE_AGENT)) {
      report.warn(
          "token", token.id() + " is valid for an agent only; programs need a client token");
      return false;
    }
    boolean tokenAtFault =
        refusal.reason() == REASON_UNAUTHENTICATED || refusal.reason() == REASON_FORBIDDEN;
    report.fail(tokenAtFault ? "token" : "broker", String.valueOf(refusal.getMessage()));
    return false;
  }

  private boolean logsIn(List<Address> brokers, Token token, Login.Purpose purpose) {
    try (BrokerConnection broker = BrokerConnection.open(brokers, token, purpose)) {
      report.ok("broker", broker.address() + " answers");
      return true;
    } catch (RefusedException e) {
      return false;
    }
  }

  private boolean checkNodes(PoolStatus status) {
    int up = 0;
    for (NodeStatus node : status.getNodesList()) {
      String name = node.getName();
      switch (node.getState()) {
        case "up" -> up++;
        case "drained" ->
            report.warn(
                "nodes", name + " is drained; `clpool node undrain " + name + "` ends that");
        default ->
            report.warn(
                "nodes", name + " is " + node.getState() + "; start its agent, or see its log");
      }
      if (!node.getBounds().isEmpty()) {
        report.ok("bounds", name + ": " + node.getBounds());
      }
      node.getWarningsList().forEach(warning -> report.warn("nodes", name + ": " + warning));
    }
    if (status.getPlainDataLinks()) {
      report.warn("nodes", "the broker has turned encryption of the data links off");
    }
    if (up == 0 || status.getDevicesCount() == 0) {
      report.fail(
          "nodes",
          "none offers this token a device; start `clpool agent` on a host that has one, and check"
              + " the tenant's limits");
      return false;
    }
    report.ok(
        "nodes",
        Text.count(up, "node")
            + " up; "
            + Text.count(status.getDevicesCount(), "device")
            + " in all");
    return true;
  }
}
