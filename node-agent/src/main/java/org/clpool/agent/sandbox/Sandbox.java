package org.clpool.agent.sandbox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.proto.UserException;

/** Turns a node's profile into the launcher's command line and environment. Thread-safe. */
public final class Sandbox {
  /** What to do where the host lacks a mechanism. */
  public enum Mode {
    /** Use what there is and warn of the rest, if that keeps tenants apart. */
    AUTO,
    /** Refuse to start. */
    REQUIRED,
    /** Confine nothing. Workers still do not run as root. */
    OFF
  }

  /**
   * What an administrator chooses.
   *
   * @param user whom a root agent's workers run as
   * @param profiles files and directories that add to the built-in profile
   */
  public record Options(Mode mode, String user, List<Path> profiles) {
    /** The built-in profile and the host's own additions. */
    public static Options defaults() {
      Path additions = Path.of("/etc/clpool/sandbox.d");
      return new Options(
          Mode.AUTO,
          SandboxSupport.DEFAULT_USER,
          Files.isDirectory(additions) ? List.of(additions) : List.of());
    }
  }

  private final Options options;
  private final Profile profile;
  private final SandboxSupport support;
  private final Map<String, String> environment;
  private final DriverFiles driverFiles;
  private final List<Path> secrets;

  /**
   * Reads the profiles and checks the host.
   *
   * @param environment the agent's
   * @param secrets paths that no grant of a profile or a driver may cover
   */
  public Sandbox(Options options, Map<String, String> environment, List<Path> secrets) {
    this.options = options;
    this.profile = Profile.load(options.profiles());
    this.support = SandboxSupport.detect(options.user(), profile.systemCalls());
    this.environment = DriverFiles.anchor(environment);
    this.driverFiles = new DriverFiles(this.environment);
    this.secrets = secrets.stream().map(Sandbox::real).toList();
    if (options.mode() == Mode.REQUIRED && !support.gaps().isEmpty()) {
      throw new UserException("--sandbox=required, but " + String.join("; ", support.gaps()));
    }
  }

  public SandboxSupport support() {
    return support;
  }

  /** Throws if tenants would not be kept apart, unless the administrator has chosen that. */
  public void requireNoLeak() {
    if (options.mode() != Mode.OFF && !support.leaks().isEmpty()) {
      throw new UserException(
          "cannot confine workers: "
              + String.join("; ", support.leaks())
              + ". If you trust every tenant with this host, give --sandbox=off");
    }
  }

  /** What an operator should know about this node's isolation. */
  public List<String> warnings() {
    return options.mode() == Mode.OFF
        ? List.of("the sandbox is off, so tenants can reach the node's files and network")
        : support.gaps();
  }

  /**
   * The command line that runs {@code command} in the sandbox.
   *
   * @param scratch a path that does not exist yet, for the worker's working directory
   * @param own what this worker gets besides the profile, even within a secret directory
   * @param closed files that this worker does not get, whatever the profile says
   * @param idle whether it starts at idle priority
   */
  public List<String> wrap(
      List<String> command, Path scratch, List<Grant> own, Set<Path> closed, boolean idle) {
    List<Path> kept = new ArrayList<>(secrets);
    closed.forEach(file -> kept.add(real(file)));
    Set<Grant> grants = new LinkedHashSet<>(own);
    profile.grants().forEach(grant -> addAround(kept, grant, grants));
    driverFiles.paths().forEach(path -> addAround(kept, Grant.read(path), grants));

    List<String> line = new ArrayList<>(List.of(Installation.launcher().toString(), "worker"));
    line.addAll(List.of("--user", options.user(), "--scratch", scratch.toString()));
    if (idle) {
      line.add("--idle");
    }
    if (options.mode() == Mode.OFF) {
      line.add("--unconfined");
    } else if (support.hasView()) {
      line.add("--view");
    }
    for (Path library : driverFiles.preloads()) {
      line.addAll(List.of("--preload", library.toString()));
    }
    grants.forEach(grant -> line.addAll(List.of(grant.access().option(), grant.path().toString())));
    profile.systemCalls().forEach(call -> line.addAll(List.of("--syscall", call)));
    line.add("--");
    line.addAll(command);
    return line;
  }

  /** Gives more options to the launcher of a line from {@link #wrap}. */
  public static List<String> withOptions(List<String> line, List<String> options) {
    List<String> longer = new ArrayList<>(line);
    longer.addAll(line.indexOf("--"), options);
    return longer;
  }

  /** A new map with a worker's whole environment. */
  public Map<String, String> environment(Path scratch, Path cache) {
    Map<String, String> variables = profile.environment(environment, cache);
    // The agent's own PATH may lead to a linker that the sandbox hides.
    variables.putIfAbsent("PATH", "/usr/local/bin:/usr/bin:/bin");
    variables.put("LC_ALL", "C.UTF-8");
    variables.put("HOME", scratch.toString());
    variables.put("TMPDIR", scratch.toString());
    variables.put("XDG_CACHE_HOME", cache.toString());
    return variables;
  }

  /** A grant has no exceptions, so a directory that holds a secret is granted entry by entry. */
  private static void addAround(List<Path> secrets, Grant grant, Set<Grant> grants) {
    Path real = real(grant.path());
    if (secrets.stream().anyMatch(real::startsWith)) {
      return;
    }
    if (secrets.stream().noneMatch(secret -> secret.startsWith(real))) {
      grants.add(grant);
      return;
    }
    grants.add(new Grant(Grant.Access.LIST, grant.path()));
    for (Path entry : Profile.children(grant.path(), "*")) {
      if (!Files.isSymbolicLink(entry)) {
        addAround(secrets, new Grant(grant.access(), entry), grants);
      }
    }
  }

  /** The path without links, or for a missing file without dots. */
  public static Path real(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException missing) {
      return path.toAbsolutePath().normalize();
    }
  }
}
