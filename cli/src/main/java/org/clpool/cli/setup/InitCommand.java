package org.clpool.cli.setup;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.clpool.broker.access.Invitations;
import org.clpool.broker.access.Refusals;
import org.clpool.cli.doctor.DoctorCommand;
import org.clpool.cli.settings.HostPool;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Login;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Role;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** `clpool init`. */
@Command(
    name = "init",
    description = {
      "Start a pool on this host: a broker and, if the host has devices, an agent.",
      "It waits until they serve, runs the doctor, and says what to do next. Running it again"
          + " changes only what is missing. If a service fails to start, every change is undone."
    })
public final class InitCommand implements Callable<Integer> {
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(20);

  @Option(
      names = "--listen",
      paramLabel = "HOST[:PORT]",
      description =
          "Where the broker serves. The agent serves on the same HOST, and 127.0.0.1 keeps both to"
              + " this host and its containers (default: 0.0.0.0 for a new pool, else unchanged).")
  private @Nullable String listen;

  /** This host's broker, and those of its agent, as this one may only stand by. */
  private final List<Address> brokers = new ArrayList<>(List.of(HostPool.SOCKET));

  @Override
  public Integer call() {
    Service.BROKER.require("init");
    List<Address> agentsBrokers =
        Values.brokerAddresses(Service.AGENT.options().option("--broker").orElse("127.0.0.1"));
    if (agentsBrokers.size() > 1) {
      brokers.addAll(agentsBrokers);
    }
    requireNoOtherPool(agentsBrokers);
    OptionsFile options = brokerOptions();
    Address address = Service.BROKER.listen(options);
    Optional<String> lack = LocalAgent.lackOfDevices();
    boolean hasAgent = lack.isEmpty() || Service.AGENT.isInUse();
    OptionsFile agent = agentOptions(address, agentsBrokers.size() > 1);
    announce("broker", address);
    if (hasAgent) {
      announce("agent", Service.AGENT.listen(agent));
    } else {
      System.out.println("No agent starts, as " + lack.get() + ". Then run `clpool init` again.");
    }

    boolean hasDevices;
    try (Changes changes = new Changes()) {
      Service.BROKER.start(options, null, changes);
      Service.BROKER.await(this::status);
      if (hasAgent) {
        startAgent(agent, changes);
      }
      Cdi containers = new Cdi(Cdi.ALL);
      if (!containers.isInstalledFor(Values.tokenIn(HostPool.ADMIN_TOKEN))) {
        CreateToken.Builder token =
            CreateToken.newBuilder()
                .setRole(Role.ROLE_CLIENT)
                .setTenant(containers.tenant())
                .setComment(containers.tokenComment());
        containers.install(containersBrokers(), HostPool.SOCKETS, create(token, changes), changes);
      }
      hasDevices = status().getNodesList().stream().anyMatch(node -> node.getState().equals("up"));
      changes.keep();
    }
    int verdict = hasDevices ? runDoctor() : 0;
    System.out.printf(
        """

        The pool is up%s. Next:
          sudo clpool invite guest NAME    prints the line to run in a VM, a container or a host
          sudo clpool invite node          prints the line to run on another host with devices
          sudo podman run --device %s IMAGE ...
        """,
        hasDevices ? "" : ", and has no devices yet", new Cdi(Cdi.ALL).device());
    return verdict;
  }

  private static void requireNoOtherPool(List<Address> agentsBrokers) {
    if (Service.AGENT.isInUse() && LocalAgent.token().isPresent() && !isOfThisHostsPool()) {
      throw new UserException(
          "this host is a node of the pool at %s. To start a new pool here, first run `systemctl disable --now clpool-agent`"
              .formatted(Address.join(agentsBrokers)));
    }
  }

  private static boolean isOfThisHostsPool() {
    return Files.exists(HostPool.ADMIN_TOKEN)
        && LocalAgent.token().orElseThrow().isOfSamePool(Values.tokenIn(HostPool.ADMIN_TOKEN));
  }

  private OptionsFile brokerOptions() {
    OptionsFile options = Service.BROKER.options();
    Address old = Service.BROKER.listen(options);
    Address next =
        listen != null
            ? Values.tcp("--listen", listen, old.port())
            : Service.BROKER.isUntouched() ? Address.tcp("0.0.0.0", old.port()) : old;
    return next.equals(old) ? options : options.with("--listen", next);
  }

  /** An agent that is in use keeps its options, unless the broker's address is given anew. */
  private OptionsFile agentOptions(Address broker, boolean hasSeveralBrokers) {
    OptionsFile options = Service.AGENT.options();
    if (listen == null && Service.AGENT.isInUse()) {
      return options;
    }
    if (!hasSeveralBrokers) {
      options =
          options.with(
              "--broker", broker.isWildcard() ? Address.tcp("127.0.0.1", broker.port()) : broker);
    }
    if (listen != null || Service.AGENT.isUntouched()) {
      options =
          options.with(
              "--listen", Address.tcp(broker.host(), Service.AGENT.listen(options).port()));
    }
    // The broker sees this agent on loopback, where other nodes would not find it.
    List<String> outward = HostAddresses.list();
    return Service.AGENT.listen(options).isWildcard()
            && options.option("--advertise").isEmpty()
            && options.option("--peer-advertise").isEmpty()
            && !outward.isEmpty()
        ? options.with("--peer-advertise", outward.get(0))
        : options;
  }

  private static void announce(String server, Address address) {
    System.out.printf(
        "The %s will listen on %s%s, and on a socket in %s.%n",
        server,
        address,
        address.isWildcard()
            ? " (every network of this host)"
            : HostAddresses.isLocal(address) ? " (this host only)" : "",
        HostPool.SOCKETS);
  }

  private void startAgent(OptionsFile options, Changes changes) {
    String name = LocalAgent.name(options);
    CreateToken.Builder own =
        CreateToken.newBuilder().setRole(Role.ROLE_AGENT).setComment(Invitations.nodeComment(name));
    boolean hasToken =
        LocalAgent.token()
            .filter(token -> BrokerConnection.admits(brokers, token, Login.Purpose.PURPOSE_AGENT))
            .isPresent();
    LocalAgent.start(options, hasToken ? null : create(own, changes), changes);
    Service.AGENT.await(
        () ->
            status().getNodesList().stream()
                .filter(
                    node -> node.getName().equals(name) && node.getState().matches("up|drained"))
                .findAny()
                .orElseThrow(() -> Refusals.unavailable("the agent has not registered")));
  }

  private String containersBrokers() {
    List<Address> all = new ArrayList<>(brokers);
    all.set(0, Address.unix(Path.of(Cdi.MOUNT_POINT, "broker.sock")));
    return Address.join(all);
  }

  private int runDoctor() {
    System.out.println();
    // Not the client token, which may have been revoked.
    return CommandLine.populateCommand(
            new DoctorCommand(),
            "--broker=" + Address.join(brokers),
            "--token-file=" + HostPool.ADMIN_TOKEN)
        .call();
  }

  private String create(CreateToken.Builder request, Changes changes) {
    String token = ask(AdminRequest.newBuilder().setCreateToken(request)).getToken();
    changes.onFailure(() -> ask(AdminRequest.newBuilder().setRevokeToken(Token.parse(token).id())));
    return token;
  }

  private PoolStatus status() {
    return ask(AdminRequest.newBuilder().setStatus(AdminRequest.Empty.getDefaultInstance()))
        .getStatus();
  }

  private AdminReply ask(AdminRequest.Builder request) {
    if (Files.notExists(HostPool.ADMIN_TOKEN)) {
      throw Refusals.unavailable("the broker has not written its tokens");
    }
    Token admin = Values.tokenIn(HostPool.ADMIN_TOKEN);
    try (BrokerConnection broker =
        BrokerConnection.open(brokers, admin, Login.Purpose.PURPOSE_ADMIN)) {
      return broker.call(request.build(), ANSWER_TIMEOUT);
    } catch (IOException e) {
      throw Refusals.unavailable("the broker did not answer: " + UserException.describe(e));
    }
  }
}
