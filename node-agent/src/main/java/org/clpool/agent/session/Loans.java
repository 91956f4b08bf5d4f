package org.clpool.agent.session;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.clpool.proto.Text;
import org.clpool.proto.Ticket;
import org.clpool.proto.TicketGate;

/** The sessions that were started above their tenant's limit; see {@link SessionLimit}. */
final class Loans {
  /** Counts from other nodes lag by a heartbeat or two. */
  private static final long PATIENCE_MS = 5_000;

  /** Since when each has been one too many; Long.MAX_VALUE if it has not. */
  private final Map<Session, Long> excessSinceMs = new LinkedHashMap<>();

  private final TicketGate gate;
  private final Collection<Session> running;

  /** {@code running} is a view of the node's sessions. */
  Loans(TicketGate gate, Collection<Session> running) {
    this.gate = gate;
    this.running = running;
  }

  /** Takes note of a session that has just started. */
  void started(Session session) {
    Ticket ticket = session.credential().ticket();
    if (ofTenant(ticket) > new SessionLimit(ticket, gate.latest()).own()) {
      excessSinceMs.put(session, Long.MAX_VALUE);
    }
  }

  /** Call it when the broker's counts are fresh. */
  void review(long nowMs) {
    List<Session> newestFirst = new ArrayList<>(excessSinceMs.keySet());
    Collections.reverse(newestFirst);
    for (Session session : newestFirst) {
      Ticket ticket = session.credential().ticket();
      SessionLimit limit = new SessionLimit(ticket, gate.latest());
      long count = ofTenant(ticket);
      if (session.isEnding() || count <= limit.own()) {
        excessSinceMs.remove(session);
      } else if (count <= limit.tolerated(gate.edition(ticket.getJob()))) {
        excessSinceMs.put(session, Long.MAX_VALUE);
      } else if (nowMs - excessSinceMs.merge(session, nowMs, Math::min) >= PATIENCE_MS) {
        session.end(
            "a move has left tenant "
                + ticket.getTenant()
                + " above its limit of "
                + Text.count(ticket.getSessionLimit(), "session"));
      }
    }
  }

  private long ofTenant(Ticket ticket) {
    return running.stream()
        .filter(
            s -> !s.isEnding() && s.credential().ticket().getTenant().equals(ticket.getTenant()))
        .count();
  }
}
