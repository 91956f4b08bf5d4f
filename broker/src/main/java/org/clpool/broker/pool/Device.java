package org.clpool.broker.pool;

import java.util.List;
import java.util.stream.Stream;
import org.clpool.proto.Property;

/** One device of a node, and how it is leased. The same object while its node is known. */
final class Device {
  final Node node;
  final Meter meter = new Meter();

  /** ProbedDevice.id. Empty for a device of an older record, until its node registers. */
  String id = "";

  /** Its place on its node, which may change when the agent starts again. */
  int index;

  DeviceFacts facts;
  List<Property> identifiers = List.of();
  String platform = "";

  /** How many jobs have it in their lease, and whether that one job has it alone. */
  int jobs;

  boolean exclusive;

  /** How many of those jobs use it, or are expected to. */
  int load;

  /** Heartbeat.room and Heartbeat.unallocated. Long.MAX_VALUE if its node tells of no bound. */
  long roomBytes = Long.MAX_VALUE;

  long unallocatedBytes = Long.MAX_VALUE;

  /** Until then its activity may still be that from before a move of the {@link Balancer}'s. */
  long unsettledUntilMs = Long.MIN_VALUE;

  Device(Node node, int index, DeviceFacts facts) {
    this.node = node;
    this.index = index;
    this.facts = facts;
  }

  boolean admits(boolean exclusiveLease) {
    return exclusiveLease ? jobs == 0 : !exclusive;
  }

  /** False once its agent has started again without it. Jobs may still hold it. */
  boolean isExported() {
    return equals(node.devices.get(index));
  }

  Stream<Job> holders() {
    return node.jobs.stream().filter(job -> job.holds(this));
  }

  /** What one more job could allocate, after those that have yet to take their minimum. */
  long room() {
    long promised = holders().mapToLong(job -> job.promisedOn(this)).reduce(0, Tally::plus);
    return Math.max(0, Math.min(roomBytes, unallocatedBytes - promised));
  }

  @Override
  public String toString() {
    return node.name + "/" + index;
  }
}
