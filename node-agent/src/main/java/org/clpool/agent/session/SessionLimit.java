package org.clpool.agent.session;

import org.clpool.proto.Roll;
import org.clpool.proto.Ticket;

/**
 * A tenant's limit on sessions, as one ticket's node sees it.
 *
 * <p>A process that moves needs its new session before it can end the old. So a job with sessions
 * that were told to leave may borrow as many, and the new one is ended if the old ones stay.
 */
record SessionLimit(Ticket ticket, Roll counts) {
  /** A move, its way back, and one more for a node that is lost meanwhile. */
  private static final int EDITIONS_OF_A_LOAN = 3;

  /** How many the tenant may have on this node without borrowing. It may be negative. */
  int own() {
    return ticket.getSessionLimit() == 0
        ? Integer.MAX_VALUE
        : ticket.getSessionLimit() - counts.getSessionsElsewhereOrDefault(ticket.getTenant(), 0);
  }

  /** How many it may have here once the ticket's session has started. */
  int allowed() {
    return ofJob() == 0 ? own() : plus(ofTenant());
  }

  /** How many it may have here while the ticket's borrowed session goes on. */
  int tolerated(long edition) {
    // Else a job that kept moving could keep its loan.
    boolean overdue = edition - ticket.getEdition() >= EDITIONS_OF_A_LOAN;
    return plus(ofTenant() - (overdue ? ofJob() : 0));
  }

  private int plus(int leaving) {
    return own() + Math.min(leaving, ticket.getSessionLimit());
  }

  private int ofJob() {
    return counts.getLeavingByJobOrDefault(ticket.getJob(), 0);
  }

  private int ofTenant() {
    return counts.getLeavingByTenantOrDefault(ticket.getTenant(), 0);
  }
}
