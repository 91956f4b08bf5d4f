package org.clpool.agent;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.clpool.agent.limits.Bounds;
import org.clpool.agent.memory.Swapping;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.proto.Address;
import org.jspecify.annotations.Nullable;

/** An agent's options, which `clpool agent --help` describes. Set them before it starts. */
public final class AgentConfig {
  /** The tenant of the client token that a broker makes on its first start. */
  static final String FIRST_TENANT = "default";

  final String name;
  final Path stateDir;
  public Path cacheDir;
  public Address listen = Address.tcp("127.0.0.1", Address.AGENT_PORT);
  public @Nullable Path socketDir;
  public Map<String, String> labels = Map.of();
  public Duration grace = Duration.ofSeconds(30);
  public int spares = 1;
  public int maxSessions = 256;
  public Sandbox.Options sandbox = Sandbox.Options.defaults();

  // Port 0 in these stands for the port that the agent listens on.
  public @Nullable Address advertise;
  public @Nullable Address peerAdvertise;

  /** The most RAM that workers use, together, for memory that is swapped off cards. */
  public long swapBytes = Bounds.hostRamBytes() / 2;

  /** Device numbers, types and parts of names. None exports every device. */
  public List<String> export = List.of();

  /** The directory in which each tenant's micro-programs may load and save files. */
  public Map<String, Path> tenantFiles = Map.of();

  /** Where workers' loader and driver settings are taken from. */
  public Map<String, String> environment = System.getenv();

  /** Files and directories that are kept from workers, even within one that they may read. */
  public final List<Path> secrets = new ArrayList<>(List.of(Path.of("/etc/clpool")));

  /** For a pool with one user, whose first spare may therefore be the worker that probes. */
  public boolean isPrivate;

  /** What one tenant's workers may have together. Zero stands for the default. */
  public long tenantRamBytes;

  public long tenantProcesses;

  /** The size to which each tenant's compiler cache is held. */
  public long cacheBytes = 4L << 30;

  /** An empty control group, in which each tenant gets one of its own. */
  public @Nullable Path cgroup;

  public AgentConfig(String name, Path stateDir) {
    this.name = name;
    this.stateDir = stateDir;
    this.cacheDir = stateDir.resolve("cache");
  }

  Swapping swapping() {
    return new Swapping(swapBytes, "always".equals(environment.get("CLPOOL_SWAPPING")));
  }
}
