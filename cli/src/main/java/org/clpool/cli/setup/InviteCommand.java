package org.clpool.cli.setup;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.HostPool;
import org.clpool.cli.settings.Values;
import org.clpool.cli.terminal.Terminal;
import org.clpool.proto.Address;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Login;
import org.clpool.proto.Role;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool invite`. Only the line itself goes to standard output. */
@Command(
    name = "invite",
    description = {
      "Print one line that makes another machine a node or a guest. Needs the admin token.",
      "The line holds a secret that works once. Until then `clpool token list` shows the"
          + " invitation, and `clpool token revoke` withdraws it."
    })
public final class InviteCommand {
  /** What both kinds of invitation take. */
  static final class Terms {
    @Mixin private BrokerOptions pool = new BrokerOptions();

    @Option(
        names = "--address",
        paramLabel = "HOST:PORT",
        description =
            "The broker as the invited machine reaches it, or a list of all the pool's brokers"
                + " (default: each address at which the broker answers).")
    private List<String> addresses = new ArrayList<>();

    @Option(
        names = "--expires",
        paramLabel = "DURATION",
        description = "How long the line works, up to a day (default: ${DEFAULT-VALUE}).")
    private String expires = "15m";
  }

  @Command(name = "node", description = "Invite a host with devices. It gets a token of its own.")
  void node(@Mixin Terms terms) {
    List<String> ways = ways(terms, false);
    if (ways.isEmpty()) {
      throw new UserException(
          "no other host can reach the broker. Open it to the network with `clpool init --listen"
              + " 0.0.0.0`, or give its --address");
    }
    String invitation = invite(terms, CreateToken.newBuilder().setRole(Role.ROLE_AGENT));
    advise("on the new node", terms);
    System.out.println(line("clpool join", invitation, ways));
  }

  @Command(
      name = "guest",
      description = "Invite a container, a virtual machine or a host, as a tenant of its own.")
  void guest(
      @Mixin Terms terms,
      @Parameters(paramLabel = "NAME", description = "The guest's name, which its tenant gets.")
          String name) {
    List<String> ways = ways(terms, true);
    boolean isKnown =
        terms.pool.tokens().stream()
            .anyMatch(t -> t.getTenant().equals(name) && t.getRole() != Role.ROLE_INVITATION);
    String invitation =
        invite(terms, CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant(name));
    if (isKnown) {
      System.err.println("Tenant " + name + " has a token already. The guest will share its jobs.");
    }
    if (terms.addresses.isEmpty() && ways.stream().allMatch(InviteCommand::isLocal)) {
      System.err.println(
          "The broker serves only this host and its containers. For other guests, first run"
              + " `clpool init --listen 0.0.0.0`.");
    }
    advise("in the guest", terms);
    System.out.println(line("clpool-join", invitation, ways));
  }

  /** A script that takes the line needs no advice. */
  private static void advise(String where, Terms terms) {
    if (Terminal.showsOutput()) {
      System.err.println("Run this as root " + where + ", within " + terms.expires + ":");
    }
  }

  private static String invite(Terms terms, CreateToken.Builder request) {
    request.setLifetimeMs(Values.duration("--expires", terms.expires).toMillis());
    return terms.pool.ask(AdminRequest.newBuilder().setInvite(request)).getToken();
  }

  /** Values for CLPOOL_BROKER, of which the invited machine keeps the first that works. */
  private static List<String> ways(Terms terms, boolean forGuest) {
    if (!terms.addresses.isEmpty()) {
      if (Values.brokerAddresses(String.join(",", terms.addresses)).stream()
          .anyMatch(Address::isWildcard)) {
        throw new UserException(
            "--address takes a name or an address that the invited machine can reach, and not the"
                + " wildcard on which the broker listens");
      }
      return terms.addresses.stream().map(a -> String.join(",", Values.parseBrokers(a))).toList();
    }
    List<Address> brokers = terms.pool.brokers();
    if (brokers.stream().noneMatch(HostAddresses::isLocal)) {
      return List.of(Address.join(brokers));
    }
    if (brokers.size() > 1) {
      throw new UserException("give --address, with all the brokers as other hosts reach them");
    }
    Address own = brokers.get(0);
    List<String> ways = new ArrayList<>();
    if (forGuest) {
      ways.add("unix:" + Cdi.MOUNT_POINT + "/broker.sock");
    }
    if (!own.isUnix() || own.equals(HostPool.SOCKET)) {
      int port = (own.isUnix() ? Service.BROKER.listen(Service.BROKER.options()) : own).port();
      HostAddresses.list().stream()
          .map(host -> Address.tcp(host, port))
          .filter(
              a ->
                  BrokerConnection.admits(
                      List.of(a), terms.pool.token(), Login.Purpose.PURPOSE_ADMIN))
          .forEach(address -> ways.add(address.toString()));
    }
    if (forGuest && ways.size() == 1) {
      // For a guest that is this host, or shares its network.
      ways.add(own.toString());
    }
    return ways;
  }

  private static boolean isLocal(String way) {
    return !way.contains(",") && HostAddresses.isLocal(Address.parse(way, Address.BROKER_PORT));
  }

  private static String line(String command, String invitation, List<String> ways) {
    return ways.stream()
        .map(Shell::quoted)
        .collect(Collectors.joining(" ", command + " " + invitation + " ", ""));
  }
}
