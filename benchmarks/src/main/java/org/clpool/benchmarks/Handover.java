package org.clpool.benchmarks;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Setup;

/** A kernel on the second node uses a buffer that a kernel on the first has just changed. */
public class Handover extends Transfer {
  @Setup
  public void requireOneDeviceOnEachNode() {
    if (rig.deviceCount() != 2) {
      throw new IllegalStateException(
          "needs one device on each of two nodes, and found " + rig.deviceCount() + " in all");
    }
  }

  @Benchmark
  public void nodeToNode() {
    rig.launchAndWait(1);
  }
}
