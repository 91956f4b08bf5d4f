package org.clpool.broker.pool;

import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.clpool.proto.MoveStatus;
import org.clpool.proto.SessionReport;

/** One attempt to give some of a job's slots other devices. */
final class Move {
  /** How long sessions have to follow a new edition. */
  static final long TIMEOUT_MS = 600_000;

  final Job job;

  /** For people: "node a was drained". */
  final String cause;

  /** By slot, for those that change. */
  final Map<Integer, Device> from;

  final Map<Integer, Device> to;
  final long startedWallMs;
  final CompletableFuture<MoveStatus> outcome = new CompletableFuture<>();

  /** The devices that have nowhere to go and seemed unused, each with the reason. */
  Map<Device, String> stranded = Map.of();

  /** Why it has failed, or empty. It then only waits for the sessions that had moved. */
  String failure = "";

  /** Why a session was ended before it had left, or empty. The others still move. */
  String casualty = "";

  /** The destinations that may be to blame for that. */
  final Set<Device> suspects = new HashSet<>();

  /** The edition that the sessions are to follow, and since when. */
  long edition;

  long orderedAtMs;

  /** Since when all of them have; Long.MAX_VALUE if they have not. */
  long answeredAtMs = Long.MAX_VALUE;

  Move(
      Job job,
      String cause,
      Map<Integer, Device> from,
      Map<Integer, Device> to,
      long startedWallMs) {
    this.job = job;
    this.cause = cause;
    this.from = from;
    this.to = to;
    this.startedWallMs = startedWallMs;
  }

  boolean hasFailed() {
    return !failure.isEmpty();
  }

  boolean involves(Device device) {
    return from.containsValue(device) || to.containsValue(device);
  }

  /** Whether this session of the node has yet to leave for the move. */
  boolean awaits(Node node, SessionReport session) {
    return session.getJob().equals(job.id())
        && session.getEdition() < edition
        && vacated().stream()
            .anyMatch(d -> d.node.equals(node) && session.getDevicesList().contains(d.id));
  }

  /** The devices that the sessions are now to leave. */
  Set<Device> vacated() {
    return Set.copyOf((hasFailed() ? to : from).values());
  }

  MoveStatus status(MoveStatus.State state, long wallMs) {
    MoveStatus.Builder status =
        MoveStatus.newBuilder()
            .setJob(job.id())
            .setTenant(job.about.getTenant())
            .setState(state)
            .setCause(cause)
            .setReason(failure)
            .setStartedMs(startedWallMs)
            .setDurationMs(Math.max(0, wallMs - startedWallMs));
    to.forEach(
        (slot, device) ->
            status
                .addStepsBuilder()
                .setFrom(String.valueOf(from.get(slot)))
                .setTo(device.toString()));
    return status.build();
  }
}
