package org.clpool.proto;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides on a node whether a ticket may start a session, from what the broker said last. It needs
 * no broker at that moment. Any thread may call.
 */
public final class TicketGate {
  private record Holder(String job, String tokenId) {}

  /** A tenant's share, as of a ticket's or a roster's serial. */
  private record Dated(Share share, long serial) {}

  private static final Share EQUAL = Share.newBuilder().setWeight(1).build();

  private byte @Nullable [] nodeKey;
  private long rosterSerial;
  private long firstSerial = Long.MAX_VALUE;
  private final Set<Holder> roster = new HashSet<>();

  /** Reasons of the orders since the last roster, which the next one covers. */
  private final Map<Holder, String> ended = new HashMap<>();

  private final Map<String, Roster.Moved> moved = new HashMap<>();
  private final Map<String, Dated> shares = new HashMap<>();
  private Roll latest = Roll.getDefaultInstance();

  public synchronized void registered(Registered registered) {
    nodeKey = registered.getNodeKey().toByteArray();
    roll(registered.getRoll());
    firstSerial = Math.min(firstSerial, rosterSerial);
  }

  public synchronized void roll(Roll roll) {
    latest = roll;
    if (roll.hasRoster()) {
      rosterSerial = roll.getRoster().getSerial();
      roster.clear();
      ended.clear();
      moved.clear();
      shares.values().removeIf(known -> known.serial() <= rosterSerial);
      roll.getRoster().getSharesMap().forEach((name, share) -> learn(name, share, rosterSerial));
      roll.getRoster().getMovedList().forEach(job -> moved.put(job.getJob(), job));
      for (Roster.Entry entry : roll.getRoster().getEntriesList()) {
        roster.add(new Holder(entry.getJob(), entry.getTokenId()));
      }
    }
  }

  public synchronized void end(EndSessions order) {
    ended.put(new Holder(order.getJob(), order.getTokenId()), order.getReason());
  }

  /** The key that the holder of this ticket must show that it has. */
  public synchronized byte[] key(byte[] ticket) {
    if (nodeKey == null) {
      throw new RefusedException(
          Refusal.Reason.REASON_UNAVAILABLE, "this node has not reached its broker yet; try again");
    }
    return Macs.ticketKey(nodeKey, ticket);
  }

  /** Reads a ticket whose key the caller has shown, and refuses it if its job is over or gone. */
  public synchronized Ticket admit(byte[] serialized) {
    Ticket ticket;
    try {
      ticket = Ticket.parseFrom(serialized);
    } catch (InvalidProtocolBufferException e) {
      throw new RefusedException(Refusal.Reason.REASON_BAD_REQUEST, "the ticket is damaged");
    }
    Holder holder = new Holder(ticket.getJob(), ticket.getTokenId());
    String reason = ended.getOrDefault(holder, ended.get(new Holder(ticket.getJob(), "")));
    if (reason == null && ticket.getSerial() <= rosterSerial && !roster.contains(holder)) {
      reason = "job " + ticket.getJob() + " has ended or moved, or its token was revoked";
    }
    if (reason == null && hasMovedAway(ticket)) {
      reason = "job " + ticket.getJob() + " has moved, and the broker has its new lease";
    }
    if (reason == null) {
      reason = expiry(ticket).orElse(null);
    }
    if (reason != null) {
      throw new RefusedException(Refusal.Reason.REASON_FORBIDDEN, reason);
    }
    if (ticket.hasShare()) {
      learn(ticket.getTenant(), ticket.getShare(), ticket.getSerial());
    }
    return ticket;
  }

  /**
   * The newest word on a tenant. It may change with each roll, and each ticket that is admitted.
   */
  public synchronized Share share(String tenant) {
    Dated known = shares.get(tenant);
    return known == null ? EQUAL : known.share();
  }

  /** What to tell the ticket's holder, once this host's clock has passed its expiry. */
  public static Optional<String> expiry(Ticket ticket) {
    long expiresMs = ticket.getExpiresMs();
    if (expiresMs == 0 || System.currentTimeMillis() < expiresMs) {
      return Optional.empty();
    }
    return Optional.of(
        "the token of job %s expired at %s. Get a new one with `clpool token create`"
            .formatted(ticket.getJob(), Text.time(expiresMs)));
  }

  public synchronized long rosterSerial() {
    return rosterSerial;
  }

  /** Whether the broker made it after this agent first registered, so that none before saw it. */
  public synchronized boolean isNewerThanAgent(Ticket ticket) {
    return ticket.getSerial() > firstSerial;
  }

  /** The Lease.edition that the job's sessions are to follow. */
  public synchronized long edition(String job) {
    return moved.getOrDefault(job, Roster.Moved.getDefaultInstance()).getEdition();
  }

  /** The broker's latest counts of sessions. */
  public synchronized Roll latest() {
    return latest;
  }

  private void learn(String tenant, Share share, long serial) {
    shares.merge(
        tenant, new Dated(share, serial), (old, told) -> serial > old.serial() ? told : old);
  }

  private boolean hasMovedAway(Ticket ticket) {
    Roster.Moved job = moved.get(ticket.getJob());
    return job != null
        && ticket.getEdition() < job.getEdition()
        && !ticket.getDevicesList().stream()
            .allMatch(right -> job.getDevicesList().contains(right.getId()));
  }
}
