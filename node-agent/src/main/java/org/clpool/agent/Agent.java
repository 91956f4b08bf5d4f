package org.clpool.agent;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.clpool.agent.cards.Cards;
import org.clpool.agent.cards.NvidiaFiles;
import org.clpool.agent.limits.Bounds;
import org.clpool.agent.limits.ControlGroups;
import org.clpool.agent.limits.TenantLimits;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.agent.spawn.Exit;
import org.clpool.agent.spawn.NodeDirectories;
import org.clpool.agent.spawn.TenantFiles;
import org.clpool.agent.spawn.WorkerFactory;
import org.clpool.agent.spawn.WorkerProcess;
import org.clpool.proto.Address;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * A node's supervisor, which loads no driver. It starts in two steps, so that a caller can start a
 * broker or other agents while a worker looks for the devices. Failures are {@link UserException}s.
 */
public final class Agent implements AutoCloseable {
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_.-]{1,64}");
  private static final Path OWN_ICD = Path.of("/etc/OpenCL/vendors/clpool.icd");
  private static final Path ROOT = Path.of("/");
  private static final Duration PROBE_TIMEOUT = Duration.ofMinutes(2);

  private final AgentConfig config;
  private final Sandbox sandbox;
  private final NodeDirectories directories;
  private final TenantLimits limits;
  private final WorkerFactory workers;
  private final WorkerProcess probe;
  private volatile List<String> warnings = List.of();
  private volatile @Nullable Supervisor supervisor;

  private Agent(AgentConfig config, Sandbox sandbox, NodeDirectories directories, TenantFiles files)
      throws IOException {
    this.config = config;
    this.sandbox = sandbox;
    this.directories = directories;
    this.limits = new TenantLimits(directories::tenantCache, config.cacheBytes);
    this.workers = new WorkerFactory(sandbox, directories, files, limits, config.environment);
    this.probe = workers.probe(config.isPrivate ? AgentConfig.FIRST_TENANT : null);
  }

  /** Checks the host and starts looking for its devices. */
  public static Agent start(AgentConfig config) {
    if (!NAME.matcher(config.name).matches()) {
      throw new UserException(
          "'"
              + Text.harmless(config.name, 100)
              + "' cannot name a node; give --name 1 to 64 letters, digits, dots, dashes and"
              + " underscores");
    }
    Path state = NodeDirectories.prepare(config.stateDir, "--state-dir");
    Path cache = NodeDirectories.prepare(config.cacheDir, "--cache-dir");
    List<Path> secrets = new ArrayList<>(config.secrets);
    secrets.addAll(List.of(state, cache));
    // On a host that is also a guest, the workers' loader would else load the pool's own driver.
    if (Files.isRegularFile(OWN_ICD, LinkOption.NOFOLLOW_LINKS)) {
      secrets.add(OWN_ICD);
    }
    if (config.cgroup != null) {
      secrets.addAll(List.of(ControlGroups.MOUNT, config.cgroup));
    }
    TenantFiles files = new TenantFiles(config.tenantFiles, secrets);
    secrets.addAll(files.all());
    // First, as the profile has a part that holds only where these files exist.
    new NvidiaFiles(ROOT).make(NvidiaFiles.PROGRAM);
    Sandbox sandbox = new Sandbox(config.sandbox, config.environment, secrets);
    NodeDirectories directories = NodeDirectories.open(state, cache, sandbox.support().uid());
    try {
      return new Agent(config, sandbox, directories, files);
    } catch (IOException e) {
      directories.close();
      throw UserException.of("cannot start a worker", e);
    }
  }

  /**
   * What an operator should know about this node, such as gaps in its sandbox, after {@link #join}.
   */
  public List<String> warnings() {
    return warnings;
  }

  /**
   * Waits for the devices, starts to listen, and registers in the background, for as long as it
   * takes a broker to appear. Call it once.
   *
   * @return completes when the devices are in the catalogue, or fails if the broker refuses them
   */
  public CompletableFuture<Void> join(List<Address> brokers, Token token) {
    if (!config.isPrivate) {
      sandbox.requireNoLeak();
    }
    Supervisor serving = new Supervisor(config, sandbox, workers, new BrokerLink(brokers, token));
    supervisor = serving;
    List<ProbedDevice> all = awaitDevices();
    List<ProbedDevice> devices = describe(exported(all));
    Cards cards = new Cards(ROOT, all, devices);
    warnings = warningsOf(cards);
    if (!config.isPrivate) {
      probe.kill();
      serving.announce(limits.enforce(bounds(devices), config.cgroup, serving::weight));
    }
    CompletableFuture<Void> joined =
        serving.serve(devices, cards, warnings, config.isPrivate ? probe : null);
    workers.prepareArchive(cards.exportedFiles(), Exports.practiceAmong(devices).build());
    return joined;
  }

  /**
   * Memory that is swapped off a card lies in its worker, and is bounded by the node as a whole.
   */
  private Bounds bounds(List<ProbedDevice> devices) {
    boolean hasCards = Exports.processors(devices).size() < devices.size();
    return Bounds.of(
        config.tenantRamBytes, config.tenantProcesses, hasCards ? config.swapBytes : 0);
  }

  private List<ProbedDevice> exported(List<ProbedDevice> all) {
    try {
      return Exports.choose(all, config.export);
    } catch (UserException e) {
      // Then a card is missing for that reason, and not for want of a driver.
      throw new NvidiaFiles(ROOT)
          .problem()
          .map(cause -> new UserException(all.isEmpty() ? cause : e.getMessage() + ". " + cause, e))
          .orElse(e);
    }
  }

  private List<String> warningsOf(Cards cards) {
    List<String> found = new ArrayList<>(sandbox.warnings());
    new NvidiaFiles(ROOT).problem().ifPresent(found::add);
    found.addAll(cards.warnings());
    if (!sandbox.support().hasView() && cards.hasSeveralForRocm()) {
      found.add(
          "ROCm finds no card if it is refused another, so a worker that may use only some of this"
              + " host's AMD cards needs namespaces, which hide the rest: "
              + sandbox.support().viewFault());
    }
    return List.copyOf(found);
  }

  /** Where it listens for TCP, once {@link #join} has returned. */
  public Address address() {
    Supervisor serving = supervisor;
    return serving == null ? config.listen : serving.address();
  }

  /**
   * Takes no new job, and lets the broker move those that run. After {@code parkAfter} it asks the
   * programs that remain to park. The result completes when the last session has ended.
   */
  public CompletableFuture<Void> drain(Duration parkAfter) {
    Supervisor serving = supervisor;
    return serving == null ? CompletableFuture.completedFuture(null) : serving.drain(parkAfter);
  }

  /** Ends the sessions, telling their programs why, and waits for the workers to be gone. */
  @Override
  public void close() {
    Supervisor serving = supervisor;
    if (serving != null) {
      serving.close();
    }
    workers.close();
    limits.close();
    directories.close();
  }

  /** All of this host's devices, exported or not, with what can be known without opening them. */
  public List<ProbedDevice> awaitDevices() {
    return await(probe.devices());
  }

  private List<ProbedDevice> describe(List<ProbedDevice> chosen) {
    List<String> ids = chosen.stream().map(ProbedDevice::getId).toList();
    probe.prepare(Exports.practiceAmong(chosen).addAllDescribe(ids).build());
    List<ProbedDevice> described = await(probe.described());
    if (described.isEmpty()) {
      throw new UserException(
          "cannot open any of the devices to export: "
              + Exports.describe(chosen)
              + ". The log has the driver's answer; check that no other program holds them alone");
    }
    return described;
  }

  private List<ProbedDevice> await(CompletableFuture<List<ProbedDevice>> devices) {
    CompletableFuture.anyOf(devices, probe.exit())
        .completeOnTimeout(null, PROBE_TIMEOUT.toSeconds(), TimeUnit.SECONDS)
        .join();
    if (devices.isDone()) {
      return devices.join();
    }
    Exit exit = probe.exit().getNow(null);
    throw new UserException(
        "cannot list this host's OpenCL devices: the worker "
            + (exit == null ? "did not answer in time" : exit.details())
            + ". Check that `clinfo -l` works, and that user "
            + sandbox.support().uid()
            + " may read the files of clpool, Java and the driver");
  }
}
