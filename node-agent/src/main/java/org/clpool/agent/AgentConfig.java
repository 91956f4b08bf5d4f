package org.clpool.agent;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.proto.Address;
import org.jspecify.annotations.Nullable;

/** An agent's options, which `clpool agent --help` describes. Set them before it starts. */
public final class AgentConfig {
  /** The tenant of the client token that a broker makes on its first start. */
  static final String FIRST_TENANT = "default";

  final String name;
  final Path stateDir;
  final List<Path> secrets = new ArrayList<>(List.of(Path.of("/etc/clpool")));
  Path cacheDir;
  Address listen = Address.tcp("127.0.0.1", Address.AGENT_PORT);
  @Nullable Address advertise;
  @Nullable Address peerAdvertise;
  @Nullable Path socketDir;
  List<String> export = List.of();
  Map<String, String> labels = Map.of();
  Map<String, Path> tenantFiles = Map.of();
  Duration grace = Duration.ofSeconds(30);
  int spares = 1;
  int maxSessions = 256;
  Sandbox.Options sandbox = Sandbox.Options.defaults();
  Map<String, String> environment = System.getenv();
  boolean isPrivate;

  public AgentConfig(String name, Path stateDir) {
    this.name = name;
    this.stateDir = stateDir;
    this.cacheDir = stateDir.resolve("cache");
  }

  public AgentConfig cacheDir(Path directory) {
    this.cacheDir = directory;
    return this;
  }

  public AgentConfig listen(Address address) {
    this.listen = address;
    return this;
  }

  /** Port 0, here and for peers, stands for the port that the agent listens on. */
  public AgentConfig advertise(@Nullable Address address) {
    this.advertise = address;
    return this;
  }

  public AgentConfig peerAdvertise(@Nullable Address address) {
    this.peerAdvertise = address;
    return this;
  }

  public AgentConfig socketDir(@Nullable Path directory) {
    this.socketDir = directory;
    return this;
  }

  /** Device numbers, types and parts of names. None exports every device. */
  public AgentConfig export(List<String> choices) {
    this.export = List.copyOf(choices);
    return this;
  }

  public AgentConfig labels(Map<String, String> labels) {
    this.labels = Map.copyOf(labels);
    return this;
  }

  /** The directory in which each tenant's micro-programs may load and save files. */
  public AgentConfig tenantFiles(Map<String, Path> directories) {
    this.tenantFiles = Map.copyOf(directories);
    return this;
  }

  public AgentConfig grace(Duration grace) {
    this.grace = grace;
    return this;
  }

  public AgentConfig spares(int perTenant) {
    this.spares = perTenant;
    return this;
  }

  public AgentConfig maxSessions(int limit) {
    this.maxSessions = limit;
    return this;
  }

  public AgentConfig sandbox(Sandbox.Options options) {
    this.sandbox = options;
    return this;
  }

  /** Where workers' loader and driver settings are taken from. */
  public AgentConfig environment(Map<String, String> variables) {
    this.environment = Map.copyOf(variables);
    return this;
  }

  /** Keeps a file or a directory from workers, even if it lies in one that they may read. */
  public AgentConfig secret(Path path) {
    secrets.add(path);
    return this;
  }

  /** For a pool with one user, whose first spare may therefore be the worker that probes. */
  public AgentConfig privatePool() {
    this.isPrivate = true;
    return this;
  }
}
