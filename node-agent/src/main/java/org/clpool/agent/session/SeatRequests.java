package org.clpool.agent.session;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.clpool.proto.Roll;
import org.clpool.proto.SeatRequest;
import org.clpool.proto.Ticket;

/** Asks the broker for each session of a tenant that has a limit; see {@link SeatRequest}. */
final class SeatRequests {
  /** A broker that has missed two heartbeats is away, and its last counts must do. */
  private static final long SILENCE_NS = TimeUnit.MILLISECONDS.toNanos(2_500);

  private final Map<Object, SeatRequest> open = new LinkedHashMap<>();
  private final Runnable changed;
  private final LongSupplier clockNs;
  private Set<Long> granted = Set.of();
  private long heardAtNs;
  private long lastId;

  SeatRequests(Runnable changed, LongSupplier clockNs) {
    this.changed = changed;
    this.clockNs = clockNs;
    heardAtNs = clockNs.getAsLong() - SILENCE_NS;
  }

  Collection<SeatRequest> open() {
    return open.values();
  }

  void rolled(Roll roll) {
    granted = Set.copyOf(roll.getSeatsList());
    heardAtNs = clockNs.getAsLong();
  }

  /** Whether the applicant may start now. If not, the broker is asked until {@link #withdraw}. */
  boolean permits(Object applicant, Ticket ticket) {
    if (ticket.getSessionLimit() == 0 || clockNs.getAsLong() - heardAtNs >= SILENCE_NS) {
      return true;
    }
    SeatRequest request = open.get(applicant);
    if (request == null) {
      request =
          SeatRequest.newBuilder()
              .setId(++lastId)
              .setTenant(ticket.getTenant())
              .setJob(ticket.getJob())
              .setLimit(ticket.getSessionLimit())
              .build();
      open.put(applicant, request);
      changed.run();
    }
    return granted.contains(request.getId());
  }

  void withdraw(Object applicant) {
    if (open.remove(applicant) != null) {
      changed.run();
    }
  }
}
