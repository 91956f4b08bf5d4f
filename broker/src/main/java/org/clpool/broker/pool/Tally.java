package org.clpool.broker.pool;

import org.clpool.proto.DeviceMemory;
import org.clpool.proto.DeviceSwap;
import org.clpool.proto.SessionReport;
import org.clpool.proto.Traffic;
import org.clpool.proto.Usage;

/** Adds up the traffic of sessions. */
final class Tally {
  private final Traffic.Builder sum = Traffic.newBuilder();

  void add(Usage usage) {
    add(sum, usage);
  }

  /** The sum so far, and that of sessions that still run. */
  Traffic with(Iterable<SessionReport> running) {
    Traffic.Builder total = sum.clone();
    for (SessionReport session : running) {
      add(total, session.getUsage());
    }
    return total.build();
  }

  private static void add(Traffic.Builder to, Usage usage) {
    to.setReceivedBytes(plus(to.getReceivedBytes(), usage.getReceivedBytes()))
        .setSentBytes(plus(to.getSentBytes(), usage.getSentBytes()))
        .setPeerReceivedBytes(plus(to.getPeerReceivedBytes(), usage.getPeerReceivedBytes()))
        .setPeerSentBytes(plus(to.getPeerSentBytes(), usage.getPeerSentBytes()))
        .setLaunches(plus(to.getLaunches(), usage.getLaunches()));
  }

  static long memoryOn(Device device, SessionReport session) {
    return session.getUsage().getMemoryList().stream()
        .filter(memory -> memory.getDevice() == device.index)
        .mapToLong(DeviceMemory::getBytes)
        .reduce(0, Tally::plus);
  }

  /** The part of {@link #memoryOn} that is in the node's RAM. */
  static long swappedFrom(Device device, SessionReport session) {
    return session.getSwapList().stream()
        .filter(swap -> swap.getDevice() == device.index)
        .mapToLong(DeviceSwap::getHeldBytes)
        .reduce(0, Tally::plus);
  }

  /** What all sessions have on the device itself. */
  static long resident(Device device) {
    long sum = 0;
    for (SessionReport session : device.node.sessions) {
      sum = plus(sum, memoryOn(device, session) - swappedFrom(device, session));
    }
    // Workers report at different moments, so memory that changes hands may be in two reports.
    return Math.min(sum, device.facts.memoryBytes);
  }

  /** Never negative: a kernel can overwrite the counts of its own worker. */
  static long plus(long sum, long reported) {
    return reported < 0 || sum + reported < 0 ? sum : sum + reported;
  }
}
