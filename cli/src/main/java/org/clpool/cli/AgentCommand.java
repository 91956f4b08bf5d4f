package org.clpool.cli;

import static org.clpool.cli.settings.Values.duration;
import static org.clpool.cli.settings.Values.tcp;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.Agent;
import org.clpool.agent.AgentConfig;
import org.clpool.agent.limits.ControlGroups;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.agent.sandbox.SandboxSupport;
import org.clpool.cli.local.LoaderSettings;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Address;
import org.clpool.proto.Host;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** `clpool agent`. */
@Command(
    name = "agent",
    sortOptions = false,
    description = {
      "Offer this host's OpenCL devices to a pool.",
      "Needs the broker's agent token. On SIGTERM running programs move to other nodes, or else"
          + " park and wait for the agent's return. Those that can do neither go on up to"
          + " --drain-timeout; a second signal ends them at once."
    })
final class AgentCommand implements Callable<Integer> {
  private static final int MAX_SPARES = 64;

  // Less would not hold one worker, and more processes no kernel has.
  private static final long LEAST_RAM_BYTES = 256 << 20;
  private static final int LEAST_PROCESSES = 64;
  private static final int MOST_PROCESSES = 1 << 22;

  /** How long a short program has to finish before it is parked. */
  private static final Duration BEFORE_PARKING = Duration.ofSeconds(10);

  @Mixin private BrokerOptions pool = new BrokerOptions();

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "Where to serve; 0.0.0.0 serves other hosts too (default: ${DEFAULT-VALUE}).")
  private String listen = "127.0.0.1:" + Address.AGENT_PORT;

  @Option(
      names = "--state-dir",
      paramLabel = "DIR",
      required = true,
      description = "This agent's own directory, for workers' scratch files and the caches.")
  private Path stateDir = Path.of("");

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "The node's name (default: the host's).")
  private @Nullable String name;

  @Option(
      names = "--socket-dir",
      paramLabel = "DIR",
      description = "Also serve DIR/node-NAME.sock, for programs and containers on this host.")
  private @Nullable Path socketDir;

  @Option(
      names = "--advertise",
      paramLabel = "HOST[:PORT]",
      description =
          "How guests reach this agent (default: --listen, or for 0.0.0.0 the address that the broker sees).")
  private @Nullable String advertise;

  @Option(
      names = "--peer-advertise",
      paramLabel = "HOST[:PORT]",
      description = "How other nodes reach it (default: as guests do).")
  private @Nullable String peerAdvertise;

  @Option(
      names = "--export",
      paramLabel = "DEVICE",
      split = ",",
      description =
          "Offer only these: a number, gpu, cpu, accelerator, or a part of a device's, vendor's or platform's name (default: all).")
  private List<String> export = new ArrayList<>();

  @Option(
      names = "--label",
      paramLabel = "KEY[=VALUE]",
      split = ",",
      mapFallbackValue = "",
      description = "A label by which jobs can choose this node.")
  private Map<String, String> labels = new LinkedHashMap<>();

  @Option(
      names = "--grace",
      paramLabel = "DURATION",
      description = "How long a session waits for a lost connection (default: ${DEFAULT-VALUE}).")
  private String grace = "30s";

  @Option(
      names = "--drain-timeout",
      paramLabel = "DURATION",
      description = "How long programs may go on after SIGTERM (default: ${DEFAULT-VALUE}).")
  private String drainTimeout = "60s";

  @Option(
      names = "--spares",
      paramLabel = "N",
      description = "Warm workers to keep for each recent tenant (default: ${DEFAULT-VALUE}).")
  private int spares = 1;

  @Option(
      names = "--max-sessions",
      paramLabel = "N",
      description = "The most sessions at once, of all tenants (default: ${DEFAULT-VALUE}).")
  private int maxSessions = 256;

  @Option(
      names = "--swap",
      paramLabel = "SIZE",
      description =
          "The most RAM for memory that does not fit on the cards; 0 swaps nothing (default: half of the host's).")
  private @Nullable String swap;

  @Option(
      names = "--tenant-ram",
      paramLabel = "SIZE",
      description =
          "The most RAM of one tenant's workers, besides what they swap off cards (default: nearly all).")
  private @Nullable String tenantRam;

  @Option(
      names = "--tenant-processes",
      paramLabel = "N",
      description = "Their most processes and threads (default: half of what the kernel allows).")
  private @Nullable Integer tenantProcesses;

  @Option(
      names = "--cgroup",
      paramLabel = "DIR",
      description =
          "An empty control group for the tenants' own (default: the agent's, if it is delegated).")
  private @Nullable Path cgroup;

  @Option(
      names = "--cache-size",
      paramLabel = "SIZE",
      description = "The size of each tenant's compiler cache (default: 4G).")
  private @Nullable String cacheSize;

  @Option(
      names = "--cache-dir",
      paramLabel = "DIR",
      description = "Where the tenants' compiler caches are kept (default: cache in --state-dir).")
  private @Nullable Path cacheDir;

  @Option(
      names = "--sandbox",
      paramLabel = "MODE",
      description =
          "auto: do not start unless workers can be confined; required: nor with any lesser gap in the sandbox; off: trust every tenant with this host (default: ${DEFAULT-VALUE}).")
  private String sandbox = "auto";

  @Option(
      names = "--sandbox-profile",
      paramLabel = "FILE",
      description =
          "Allow workers what a driver needs, in lines such as 'read /opt/driver', 'device /dev/accel*' and 'env DRIVER_*'. /etc/clpool/sandbox.d/*.profile are always read.")
  private List<Path> profiles = new ArrayList<>();

  @Option(
      names = "--worker-user",
      paramLabel = "USER",
      description =
          "Whom workers run as if the agent is root: a name or UID[:GID] (default: ${DEFAULT-VALUE}).")
  private String workerUser = SandboxSupport.DEFAULT_USER;

  @Option(
      names = "--tenant-files",
      paramLabel = "TENANT=DIR",
      description =
          "Let this tenant's micro-programs load and save files under DIR (default: none).")
  private Map<String, Path> tenantFiles = new LinkedHashMap<>();

  @Override
  public Integer call() {
    AgentConfig config = config();
    Duration deadline = duration("--drain-timeout", drainTimeout);
    List<Address> brokers = pool.brokers();
    Token token = pool.token();
    // Made here, as the main class sets the level only after it has made the commands.
    Logger log = LoggerFactory.getLogger(AgentCommand.class);

    CompletableFuture<Void> draining = new CompletableFuture<>();
    CompletableFuture<Void> stopping = new CompletableFuture<>();
    try (Agent agent = Agent.start(config)) {
      CompletableFuture<Void> refused =
          agent.join(brokers, token).thenCompose(joined -> new CompletableFuture<Void>());
      agent.warnings().forEach(log::warn);
      Signals.onStop(() -> (draining.isDone() ? stopping : draining).complete(null));
      CompletableFuture.anyOf(refused, draining).join();
      log.info(
          "draining: programs have {} to move, park or finish", Text.duration(deadline.toMillis()));
      Duration parkAfter = Collections.min(List.of(BEFORE_PARKING, deadline.dividedBy(4)));
      CompletableFuture.anyOf(agent.drain(parkAfter), stopping)
          .completeOnTimeout(null, deadline.toMillis(), TimeUnit.MILLISECONDS)
          .join();
      return 0;
    } catch (CompletionException e) {
      throw e.getCause() instanceof UserException refusal ? refusal : e;
    }
  }

  private AgentConfig config() {
    if (spares < 0 || spares > MAX_SPARES || maxSessions < 1) {
      throw new UserException(
          "give --spares 0 to " + MAX_SPARES + ", and --max-sessions 1 or more");
    }
    Duration gracePeriod = duration("--grace", grace);
    if (gracePeriod.compareTo(Duration.ofSeconds(1)) < 0) {
      throw new UserException("--grace is also a new program's time to connect; give 1s or more");
    }
    Settings settings = pool.settings();
    AgentConfig config = new AgentConfig(name == null ? Host.name() : name, stateDir);
    config.listen = tcp("--listen", listen, Address.AGENT_PORT);
    config.advertise = advertise == null ? null : tcp("--advertise", advertise, 0);
    config.peerAdvertise = peerAdvertise == null ? null : tcp("--peer-advertise", peerAdvertise, 0);
    config.socketDir = socketDir;
    config.cacheDir = cacheDir == null ? config.cacheDir : cacheDir;
    config.export = export;
    config.labels = labels;
    config.tenantFiles = tenantFiles;
    config.grace = gracePeriod;
    config.spares = spares;
    config.swapBytes = swap == null ? config.swapBytes : Values.size("--swap", swap);
    config.maxSessions = maxSessions;
    config.sandbox = sandboxOptions();
    bound(config);
    config.environment = LoaderSettings.forAgent(settings);
    settings.path(Setting.TOKEN_FILE).ifPresent(config.secrets::add);
    return config;
  }

  private void bound(AgentConfig config) {
    if (tenantRam != null) {
      config.tenantRamBytes = sizeOfAtLeast("--tenant-ram", tenantRam, LEAST_RAM_BYTES);
    }
    if (cacheSize != null) {
      config.cacheBytes = sizeOfAtLeast("--cache-size", cacheSize, 1 << 20);
    }
    if (tenantProcesses != null) {
      if (tenantProcesses < LEAST_PROCESSES || tenantProcesses > MOST_PROCESSES) {
        throw new UserException(
            "--tenant-processes counts threads too; give "
                + LEAST_PROCESSES
                + " to "
                + MOST_PROCESSES);
      }
      config.tenantProcesses = tenantProcesses;
    }
    config.cgroup =
        cgroup == null ? ControlGroups.takeDelegated().orElse(null) : cgroup.toAbsolutePath();
  }

  private static long sizeOfAtLeast(String flag, String text, long leastBytes) {
    long bytes = Values.size(flag, text);
    if (bytes < leastBytes) {
      throw new UserException(
          flag + " must be " + Text.size(leastBytes) + " or more; give a unit, as in 8G");
    }
    return bytes;
  }

  private Sandbox.Options sandboxOptions() {
    List<Path> all = new ArrayList<>(Sandbox.Options.defaults().profiles());
    all.addAll(profiles);
    try {
      return new Sandbox.Options(
          Sandbox.Mode.valueOf(sandbox.toUpperCase(Locale.ROOT)), workerUser, all);
    } catch (IllegalArgumentException e) {
      throw new UserException("--sandbox is auto, required or off, not '" + sandbox + "'", e);
    }
  }
}
