package org.clpool.agent.memory;

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * What a node's operator chose about swapping.
 *
 * @param limitBytes the most RAM that all workers together use for it
 * @param forced whether all memory leaves every device after each command, which is for tests
 */
public record Swapping(long limitBytes, boolean forced) {
  /** Half of the RAM of the host, or of the agent's container. */
  public static long defaultLimitBytes() {
    return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize()
        / 2;
  }
}
