package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.clpool.proto.Peers;
import org.clpool.proto.Register;
import org.clpool.proto.SessionReport;
import org.clpool.proto.StoredJob;
import org.clpool.proto.ToAgent;
import org.clpool.proto.UsageSheet;
import org.jspecify.annotations.Nullable;

/** A host with devices. It stays known while it is down, so that its jobs keep their lists. */
public final class Node {
  /** How long after an orderly exit its agent is expected back. */
  static final long RETURNING_MS = 600_000;

  /** How long a node may be silent, and so how long it has to find a new broker. */
  static final long SILENCE_MS = 5_000;

  final String name;

  /** What it exports now, by index. */
  final Map<Integer, Device> devices = new TreeMap<>();

  /** The running jobs with a device here. */
  final Set<Job> jobs = new LinkedHashSet<>();

  /** Of its ended sessions. */
  final Tally traffic = new Tally();

  /** Without devices, instance and state. */
  Register registration = Register.getDefaultInstance();

  String tokenId = "";
  byte[] key = new byte[0];
  ByteString instance = ByteString.EMPTY;
  boolean drained;
  boolean leaving;
  @Nullable AgentLink link;
  long upSinceMs;
  long heardAtMs;
  boolean rosterChanged;

  /** Of the roster that it had at its last heartbeat. */
  long rosterSerial;

  /** StoredNode.stopping_ms. */
  long stoppingWallMs;

  /** Its agent has sent its last heartbeat. */
  boolean exited;

  /** What it was last told. */
  @Nullable Peers peers;

  List<SessionReport> sessions = List.of();

  /** How many of those sessions, and of the granted seats, each tenant has. */
  Map<String, Integer> seatsByTenant = Map.of();

  /** By SeatRequest.id. */
  Set<Long> seatsGranted = Set.of();

  /** Its sessions as they were last counted, which an outage does not clear, and when. */
  Map<ByteString, SessionReport> metered = Map.of();

  long meteredAtMs;

  /** For the next Roll. */
  final Set<UsageSheet> usageStored = new LinkedHashSet<>();

  Node(String name) {
    this.name = name;
  }

  /** The exported device that a job's record means. */
  @Nullable Device find(StoredJob.Device named) {
    return devices.values().stream()
        .filter(device -> device.id.equals(named.getId()))
        .filter(device -> !device.id.isEmpty() || device.index == named.getIndex())
        .findFirst()
        .orElse(null);
  }

  boolean isUp() {
    return link != null;
  }

  /** Down, and not just yet to register with this broker. */
  boolean isLost(long nowMs) {
    return !isUp() && (!instance.isEmpty() || nowMs - heardAtMs > SILENCE_MS);
  }

  boolean isReturning(long wallMs) {
    return isUp() ? leaving : stoppingWallMs != 0 && wallMs - stoppingWallMs < RETURNING_MS;
  }

  boolean takesJobs() {
    return isUp() && !drained && !leaving;
  }

  String state() {
    if (!isUp()) {
      return "down";
    }
    return leaving ? "leaving" : drained ? "drained" : "up";
  }

  /** Dropped while the node is down: it learns all that matters when it registers. */
  void send(ToAgent.Builder message) {
    if (link != null) {
      link.send(message.build());
    }
  }
}
