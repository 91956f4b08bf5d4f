package org.clpool.agent.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.clpool.proto.UserException;

/**
 * What this host can do for a sandbox, as the launcher found it.
 *
 * @param landlock the kernel's version of Landlock, or 0
 * @param viewFault why workers cannot have a root directory of their own, or empty if they can
 * @param uid the user that workers run as
 * @param restoresPriority whether a worker that starts at idle priority can get the normal one back
 */
public record SandboxSupport(
    int landlock, String viewFault, boolean seccomp, long uid, boolean restoresPriority) {

  /** Whom the workers of a root agent run as, unless it is told otherwise. */
  public static final String DEFAULT_USER = "nobody";

  /** For an agent that this user would start with default options. */
  public static SandboxSupport detect() {
    return detect(DEFAULT_USER, List.of());
  }

  static SandboxSupport detect(String user, Collection<String> systemCalls) {
    List<String> command =
        new ArrayList<>(List.of(Installation.launcher().toString(), "check", "--user", user));
    systemCalls.forEach(call -> command.addAll(List.of("--syscall", call)));
    Map<String, Long> facts = new HashMap<>();
    String complaint = "the trial was killed";
    for (String line : run(command).lines().toList()) {
      if (line.matches("[a-z_]+=[0-9]+")) {
        int equals = line.indexOf('=');
        facts.put(line.substring(0, equals), Long.parseLong(line.substring(equals + 1)));
      } else {
        complaint = line.replaceFirst("^[^ ]*: ", "");
      }
    }
    return new SandboxSupport(
        facts.getOrDefault("landlock", 0L).intValue(),
        facts.getOrDefault("view", 0L) != 0 ? "" : complaint,
        facts.getOrDefault("seccomp", 0L) != 0,
        facts.getOrDefault("uid", 0L),
        facts.getOrDefault("restores_priority", 0L) != 0);
  }

  /** Whether workers get a root directory of their own, which holds only what they are granted. */
  public boolean hasView() {
    return viewFault.isEmpty();
  }

  /** The gaps through which a tenant would reach the node or other tenants. */
  public List<String> leaks() {
    List<String> leaks = new ArrayList<>();
    if (landlock == 0 && !hasView()) {
      leaks.add(
          "there is no Landlock, and no namespaces in its place (%s), so workers could reach every"
                  .formatted(viewFault)
              + " file that user "
              + uid
              + " can. Either add `landlock` to the lsm= list on the kernel's command line (Linux"
              + " 5.19 or newer), or let the agent make user, mount and PID namespaces: sysctl"
              + " user.max_user_namespaces above 0, clpool's own systemd unit, nesting=1 for an LXC"
              + " container");
    }
    if (!seccomp) {
      leaks.add(
          "the kernel offers no seccomp filters, so workers could open sockets and signal other"
              + " processes. Use a kernel built with CONFIG_SECCOMP_FILTER");
    }
    return leaks;
  }

  /** What is missing, each with its effect and its mend. Empty if the sandbox is whole. */
  public List<String> gaps() {
    List<String> gaps = leaks();
    if (landlock == 1 && !hasView()) {
      gaps.add(
          "the kernel's Landlock is version 1, which forbids moving a file between directories,"
              + " as PoCL and other compiler caches do. Use Linux 5.19 or newer, or let the agent"
              + " make namespaces");
    }
    if (uid == 0) {
      gaps.add(
          "this user namespace has no user to run workers as, so they keep user id 0, without"
              + " capabilities. Map another user and name it with --worker-user");
    }
    return gaps;
  }

  private static String run(List<String> command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      process.getOutputStream().close();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.onExit().join().exitValue() != 0) {
        throw new UserException(output.strip().replaceFirst("^clpool-launch: ", ""));
      }
      return output;
    } catch (IOException e) {
      throw UserException.of("clpool is not installed completely", e);
    }
  }
}
