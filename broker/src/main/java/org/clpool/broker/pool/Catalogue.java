package org.clpool.broker.pool;

import java.lang.ref.WeakReference;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.Peers;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Register;
import org.clpool.proto.StoredNode;
import org.jspecify.annotations.Nullable;

/** The nodes and their devices. */
final class Catalogue {
  private static final String RECORDS = "nodes/";

  private final Map<String, Node> nodes = new TreeMap<>();

  /** One copy of each description, however many devices have it, for as long as any does. */
  private final Map<DeviceDescription, WeakReference<DeviceFacts>> shared = new WeakHashMap<>();

  private final PoolKeys keys;
  private final Journal journal;
  private @Nullable Peers peers;

  Catalogue(PoolKeys keys, Records records, Journal journal, long nowMs) {
    this.keys = keys;
    this.journal = journal;
    for (StoredNode stored : records.intact(RECORDS, StoredNode.parser())) {
      Node node = describe(stored.getRegistration(), stored.getTokenId());
      node.drained = stored.getDrained();
      node.stoppingWallMs = stored.getStoppingMs();
      node.heardAtMs = nowMs;
    }
  }

  /** By name. */
  Collection<Node> nodes() {
    return nodes.values();
  }

  /** The same object until a node comes, goes or moves. */
  Peers peers() {
    if (peers == null) {
      peers =
          Peers.newBuilder()
              .addAllAddresses(nodes().stream().map(n -> n.registration.getPeerAddress()).toList())
              .build();
    }
    return peers;
  }

  @Nullable Node find(String name) {
    return nodes.get(name);
  }

  Node get(String name) {
    Node node = nodes.get(name);
    if (node == null) {
      throw Refusals.notFound(
          "there is no node " + Refusals.quoted(name) + "; see `clpool status`");
    }
    return node;
  }

  /** Adds a node, or brings a known one up to date. */
  Node register(Register registration, String tokenId) {
    Node known = find(registration.getName());
    StoredNode before = known == null ? null : stored(known);
    Node node = describe(registration, tokenId);
    StoredNode after = stored(node);
    if (before == null || !after.equals(before)) {
      journal.putLater(RECORDS + node.name, after);
    }
    return node;
  }

  CompletableFuture<Void> save(Node node) {
    return journal.put(RECORDS + node.name, stored(node), true);
  }

  void saveLater(Node node) {
    journal.putLater(RECORDS + node.name, stored(node));
  }

  void forget(Node node) {
    nodes.remove(node.name);
    peers = null;
    journal.deleteLater(RECORDS + node.name);
  }

  private Node describe(Register registration, String tokenId) {
    Node node = nodes.computeIfAbsent(registration.getName(), Node::new);
    if (!node.registration.getPeerAddress().equals(registration.getPeerAddress())) {
      peers = null;
    }
    node.registration =
        registration.toBuilder().clearDevices().clearInstance().clearState().build();
    node.tokenId = tokenId;
    node.key = keys.nodeKey(node.name, tokenId);
    // Running jobs keep their devices, also one that was gone for a while.
    Set<Device> earlier = new LinkedHashSet<>(node.devices.values());
    node.jobs.forEach(job -> earlier.addAll(job.devicesByNode.getOrDefault(node, List.of())));
    node.devices.clear();
    for (ProbedDevice probed : registration.getDevicesList()) {
      DeviceFacts facts = share(DeviceFacts.withoutIdentifiers(probed.getDescription()));
      Device device =
          earlier.stream()
              .filter(known -> isSame(known, probed, facts))
              .findFirst()
              .orElseGet(() -> new Device(node, probed.getIndex(), facts));
      earlier.remove(device);
      device.id = probed.getId();
      device.index = probed.getIndex();
      device.facts = facts;
      device.identifiers = DeviceFacts.identifiers(probed.getDescription());
      device.platform = probed.getPlatform();
      node.devices.put(device.index, device);
    }
    for (Device gone : earlier) {
      // A lease with no id would get whichever device has the index now.
      if (gone.id.isEmpty()) {
        gone.id = gone.facts.name + " (once device " + gone.index + ")";
      }
    }
    return node;
  }

  private static boolean isSame(Device known, ProbedDevice probed, DeviceFacts facts) {
    if (!known.id.isEmpty()) {
      return known.id.equals(probed.getId());
    }
    return known.index == probed.getIndex()
        && known.platform.equals(probed.getPlatform())
        && known.facts.name.equals(facts.name)
        && known.identifiers.equals(DeviceFacts.identifiers(probed.getDescription()));
  }

  private DeviceFacts share(DeviceDescription description) {
    WeakReference<DeviceFacts> known = shared.get(description);
    DeviceFacts facts = known == null ? null : known.get();
    if (facts == null) {
      facts = new DeviceFacts(description);
      shared.remove(description);
      shared.put(description, new WeakReference<>(facts));
    }
    return facts;
  }

  private static StoredNode stored(Node node) {
    Register.Builder registration = node.registration.toBuilder();
    for (Device device : node.devices.values()) {
      registration.addDevices(
          ProbedDevice.newBuilder()
              .setIndex(device.index)
              .setId(device.id)
              .setPlatform(device.platform)
              .setDescription(
                  device.facts.description.toBuilder().addAllProperties(device.identifiers)));
    }
    return StoredNode.newBuilder()
        .setRegistration(registration)
        .setTokenId(node.tokenId)
        .setDrained(node.drained)
        .setStoppingMs(node.stoppingWallMs)
        .build();
  }
}
