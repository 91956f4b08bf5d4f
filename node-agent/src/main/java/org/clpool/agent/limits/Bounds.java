package org.clpool.agent.limits;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/**
 * What all workers of one tenant may have of a node.
 *
 * @param processes counts threads too, as the kernel does
 * @param isRamChosen whether the administrator gave the bound on RAM
 * @param nodeRamBytes what all tenants may have together
 */
public record Bounds(long ramBytes, long processes, boolean isRamChosen, long nodeRamBytes) {
  private static final long MOST_RESERVED_BYTES = 1L << 30;

  /**
   * Fills in the defaults, which leave the node enough to keep running.
   *
   * @param ramBytes zero for the default, as is {@code processes}
   * @param swapBytes what workers may hold besides, for cards
   */
  public static Bounds of(long ramBytes, long processes, long swapBytes) {
    long total = hostRamBytes();
    long tasks = Math.min(kernelSetting("pid_max"), kernelSetting("threads-max"));
    long usable = total - Math.min(MOST_RESERVED_BYTES, total / 16);
    return new Bounds(
        ramBytes > 0 ? ramBytes + swapBytes : usable,
        processes > 0 ? processes : tasks / 2,
        ramBytes > 0,
        usable);
  }

  /** Without the bounds of each tenant, for when the kernel enforces those. */
  Bounds ofNodeAlone() {
    return new Bounds(Long.MAX_VALUE, Long.MAX_VALUE, false, nodeRamBytes);
  }

  /** The host's, or the limit of the container or the unit that the agent runs in. */
  public static long hostRamBytes() {
    long installed = 1024 * Long.parseLong(read("/proc/meminfo").split("\\s+", -1)[1]);
    return Math.min(installed, ControlGroups.ownRamLimitBytes());
  }

  String ramPassed() {
    return "its tenant reached this node's bound of "
        + Text.size(ramBytes)
        + " of RAM (--tenant-ram)";
  }

  String nodeRamPassed() {
    return "the node's "
        + Text.size(nodeRamBytes)
        + " of RAM are used up, and its tenant had most for its weight";
  }

  String processesPassed() {
    return "its tenant reached this node's bound of "
        + processes
        + " processes and threads (--tenant-processes)";
  }

  private static long kernelSetting(String name) {
    return Long.parseLong(read("/proc/sys/kernel/" + name).strip());
  }

  private static String read(String file) {
    try {
      // By lines, because a setting of the kernel gives nothing after a first read of one byte.
      return Files.readAllLines(Path.of(file)).get(0);
    } catch (IOException e) {
      throw UserException.of("cannot read " + file, e);
    }
  }
}
