package org.clpool.cli.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.Agent;
import org.clpool.agent.AgentConfig;
import org.clpool.agent.sandbox.TemporaryDirectory;
import org.clpool.broker.Broker;
import org.clpool.broker.BrokerConfig;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Address;
import org.clpool.proto.PrivateFiles;
import org.clpool.proto.Role;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The private pool of `clpool run --local`: a broker and its agents, all in this process. However
 * the process ends, their workers and files go with it; only the caches stay.
 */
public final class LocalPool implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LocalPool.class);
  private static final Address ANY_LOOPBACK_PORT = Address.tcp("127.0.0.1", 0);
  private static final Duration JOIN_TIMEOUT = Duration.ofMinutes(1);

  /** Of the 107 bytes of a socket's path, the pool's own names take up to 55. */
  private static final int MAX_PARENT_BYTES = 50;

  private final TemporaryDirectory directory = TemporaryDirectory.create(temporaryParent());
  private final List<Agent> agents = new ArrayList<>();
  private @Nullable Broker broker;

  private LocalPool() {}

  /** Returns when the devices of all nodes are in the catalogue, or throws a UserException. */
  public static LocalPool start(int nodes) {
    LocalPool pool = new LocalPool();
    try {
      pool.open(nodes);
      return pool;
    } catch (RuntimeException e) {
      pool.close();
      throw e;
    }
  }

  /** What a program gets as CLPOOL_BROKER. The socket also serves one that has no network. */
  public List<Address> brokers() {
    Broker running = Objects.requireNonNull(broker);
    return List.of(running.socketAddress(), running.address());
  }

  public Path clientTokenFile() {
    return Objects.requireNonNull(broker).tokenFile(Role.ROLE_CLIENT);
  }

  /** A private directory that is removed with the pool. */
  public Path directory() {
    return directory.path();
  }

  @Override
  public synchronized void close() {
    try (directory) {
      List<CompletableFuture<Void>> closing = new ArrayList<>();
      for (Agent agent : agents) {
        closing.add(CompletableFuture.runAsync(agent::close, task -> new Thread(task).start()));
      }
      agents.clear();
      closing.forEach(CompletableFuture::join);
      if (broker != null) {
        broker.close();
        broker = null;
      }
    }
  }

  private void open(int nodes) {
    Path sockets = directory().resolve("run");
    Map<String, String> environment = LoaderSettings.forAgent(Settings.load());
    Path cache = cacheDirectory(environment);
    // Workers take longest to start, so the broker starts while they do.
    for (int node = 1; node <= nodes; node++) {
      String name = "node" + node;
      AgentConfig config = new AgentConfig(name, directory().resolve(name));
      config.isPrivate = true;
      config.listen = ANY_LOOPBACK_PORT;
      config.socketDir = sockets;
      config.cacheDir = cache;
      config.environment = environment;
      config.secrets.add(directory());
      agents.add(Agent.start(config));
    }
    Broker started =
        Broker.start(BrokerConfig.alone(directory().resolve("broker"), ANY_LOOPBACK_PORT, sockets));
    broker = started;
    Token token = Token.read(started.tokenFile(Role.ROLE_AGENT));
    try {
      // One after the other, so that the catalogue's order is the same in every run.
      for (Agent agent : agents) {
        agent.join(brokers(), token).orTimeout(JOIN_TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
      }
    } catch (CompletionException e) {
      throw new UserException(
          "the local pool did not start: "
              + UserException.describe(Objects.requireNonNullElse(e.getCause(), e)),
          e);
    }
    agents.stream().limit(1).forEach(agent -> agent.warnings().forEach(LOG::info));
  }

  /** The user's cache, or for a user who has no writable one, a place that lasts for this run. */
  private Path cacheDirectory(Map<String, String> environment) {
    Path base = Path.of(environment.getOrDefault("XDG_CACHE_HOME", ""));
    if (!base.isAbsolute()) {
      base = Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")), ".cache");
    }
    try {
      if (base.isAbsolute() && Files.isWritable(PrivateFiles.directory(base.resolve("clpool")))) {
        return base.resolve("clpool");
      }
    } catch (IOException e) {
      LOG.info("cannot keep a cache in {}: {}", base, UserException.describe(e));
    }
    return directory().resolve("cache");
  }

  private static Path temporaryParent() {
    for (String name :
        List.of(System.getenv().getOrDefault("TMPDIR", ""), "/tmp", "/var/tmp", "/dev/shm")) {
      try {
        Path parent = Path.of(name).toRealPath();
        if (!name.isEmpty()
            && parent.toString().getBytes(UTF_8).length <= MAX_PARENT_BYTES
            && !parent.toString().matches(".*[,:\\s].*")
            && Files.isDirectory(parent)
            && Files.isWritable(parent)) {
          return parent;
        }
      } catch (IOException missing) {
        LOG.debug("there is no directory {}", name);
      }
    }
    throw new UserException(
        "cannot write to /tmp; set TMPDIR to a directory whose path has at most "
            + MAX_PARENT_BYTES
            + " bytes, and no space, comma or colon");
  }
}
