package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.access.Tenants;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Lease;
import org.clpool.proto.LeasedNode;
import org.clpool.proto.Macs;
import org.clpool.proto.Roster;
import org.clpool.proto.Tenant;
import org.clpool.proto.Ticket;

/** Signs leases, and writes the rosters that tell nodes which of them still count. */
final class Leases {
  private static final int SERIAL_BITS_PER_TERM = 36;
  private static final int MAC_BYTES = 32;

  private final PoolKeys keys;
  private final boolean plainDataLinks;
  private long serial;

  Leases(PoolKeys keys, long term, boolean plainDataLinks) {
    this.keys = keys;
    this.plainDataLinks = plainDataLinks;
    this.serial = term << SERIAL_BITS_PER_TERM;
  }

  boolean plainDataLinks() {
    return plainDataLinks;
  }

  /** Later rosters have at least this serial, and earlier ones a lower. */
  long nextSerial() {
    return ++serial;
  }

  Lease issue(Job job, Tenant tenant, String tokenId, long expiresMs, long wallMs) {
    Lease.Builder lease =
        Lease.newBuilder()
            .setJob(job.id())
            .setEdition(job.edition)
            .setClaim(
                ByteString.copyFrom(keys.claimMac(job.id()))
                    .concat(ByteString.copyFromUtf8(job.id())));
    Ticket rights =
        Ticket.newBuilder()
            .setJob(job.id())
            .setTenant(tenant.getName())
            .setTokenId(tokenId)
            .setExpiresMs(expiresMs)
            .setSerial(nextSerial())
            .setEdition(job.edition)
            .setExclusive(job.about.getExclusive())
            .setExclusiveUntilMs(job.about.getExclusiveUntilMs())
            .setSessionLimit(tenant.getSessionLimit())
            .setKernelTimeLimitMs(tenant.getKernelTimeLimitMs())
            .setPlainDataLinks(plainDataLinks)
            .setShare(Tenants.shareOf(tenant))
            .build();
    Map<Node, Integer> nodes = new HashMap<>();
    var descriptions = new IdentityHashMap<DeviceFacts, Integer>();
    for (Map.Entry<Integer, Device> slot : job.slots.entrySet()) {
      Device device = slot.getValue();
      if (nodes.putIfAbsent(device.node, nodes.size()) == null) {
        lease.addNodes(
            sign(job, device.node, rights, tenant).setIsReturning(device.node.isReturning(wallMs)));
      }
      if (descriptions.putIfAbsent(device.facts, descriptions.size()) == null) {
        lease.addDescriptions(device.facts.description);
      }
      lease
          .addDevicesBuilder()
          .setSlot(slot.getKey())
          .setNode(nodes.getOrDefault(device.node, 0))
          .setIndex(job.numberOf(device))
          .setDescription(descriptions.getOrDefault(device.facts, 0))
          .addAllOverrides(device.identifiers)
          .addAllOverrides(device.facts.loweredTo(tenant.getMemoryLimitBytes()));
    }
    return lease.build();
  }

  /** The job that a Lease.claim is for. */
  String claimedJob(ByteString claim) {
    String job = claim.size() > MAC_BYTES ? claim.substring(MAC_BYTES).toStringUtf8() : "";
    if (job.isEmpty()
        || !Macs.equal(claim.substring(0, MAC_BYTES).toByteArray(), keys.claimMac(job))) {
      throw Refusals.badRequest("the job's claim is not from this pool");
    }
    return job;
  }

  Roster roster(Node node, Tenants tenants) {
    Roster.Builder roster = Roster.newBuilder().setSerial(serial);
    for (Job job : node.jobs) {
      String tenant = job.about.getTenant();
      roster.putShares(tenant, Tenants.shareOf(tenants.get(tenant)));
      for (String tokenId : job.tokenIds) {
        roster.addEntries(Roster.Entry.newBuilder().setJob(job.id()).setTokenId(tokenId));
      }
      if (job.edition != 0) {
        roster
            .addMovedBuilder()
            .setJob(job.id())
            .setEdition(job.edition)
            .addAllDevices(job.leasedOn(node).stream().map(device -> device.id).toList());
      }
    }
    return roster.build();
  }

  private static LeasedNode.Builder sign(Job job, Node node, Ticket rights, Tenant tenant) {
    long memoryLimit = tenant.getMemoryLimitBytes();
    Ticket.Builder ticket = rights.toBuilder().setNode(node.name);
    for (Device device : job.leasedOn(node)) {
      ticket.addDevices(
          DeviceRight.newBuilder()
              .setIndex(job.numberOf(device))
              .setId(device.id)
              .setMemoryLimitBytes(memoryLimit));
    }
    DeviceFilter allowed = DeviceFilter.of(tenant);
    for (Device device : node.devices.values()) {
      if (allowed.allows(device)) {
        ticket.addPermittedDevices(device.id);
      }
    }
    byte[] serialized = ticket.build().toByteArray();
    return LeasedNode.newBuilder()
        .setName(node.name)
        .setIsDown(!node.isUp())
        .setAddress(node.registration.getAddress())
        .setPeerAddress(node.registration.getPeerAddress())
        .setSocketPath(node.registration.getSocketPath())
        .setTicket(ByteString.copyFrom(serialized))
        .setKey(ByteString.copyFrom(Macs.ticketKey(node.key, serialized)));
  }
}
