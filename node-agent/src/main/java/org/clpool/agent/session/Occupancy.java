package org.clpool.agent.session;

import java.util.Collection;
import java.util.Optional;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Text;
import org.clpool.proto.Ticket;

/** Decides whether one more session fits beside those that a node has. */
final class Occupancy {
  /** A tenant leaves one session free for each so many that it has, so none locks others out. */
  private static final int SESSIONS_PER_FREE_ONE = 8;

  private Occupancy() {}

  /**
   * Why it does not, for the ticket's holder, who learns nothing of other tenants.
   *
   * @param running the tickets of the node's sessions
   * @param tenantAllowance how many the ticket's tenant may have here
   */
  static Optional<String> obstacle(
      Ticket ticket, Collection<Ticket> running, int tenantAllowance, int nodeLimit, long wallMs) {
    int ofTenant = 0;
    for (Ticket other : running) {
      ofTenant += other.getTenant().equals(ticket.getTenant()) ? 1 : 0;
      if ((isExclusive(ticket, wallMs) || isExclusive(other, wallMs))
          && !other.getJob().equals(ticket.getJob())) {
        for (DeviceRight right : ticket.getDevicesList()) {
          if (other.getDevicesList().stream().anyMatch(r -> r.getId().equals(right.getId()))) {
            return Optional.of(
                "device "
                    + right.getIndex()
                    + (isExclusive(other, wallMs) ? " is held exclusively by" : " is still used by")
                    + " another job; try again when that has ended");
          }
        }
      }
    }
    if (ofTenant >= tenantAllowance) {
      return Optional.of(
          "tenant "
              + ticket.getTenant()
              + " has reached its limit of "
              + Text.count(ticket.getSessionLimit(), "session")
              + "; end another program, or ask an administrator for more");
    }
    if (running.size() >= nodeLimit) {
      return Optional.of(
          "the node has reached its limit of "
              + Text.count(nodeLimit, "session")
              + "; try again later, or raise the agent's --max-sessions");
    }
    if (nodeLimit - running.size() <= ofTenant / SESSIONS_PER_FREE_ONE) {
      return Optional.of(
          "tenant "
              + ticket.getTenant()
              + " has "
              + Text.count(ofTenant, "session")
              + " on the node, which keeps its last ones for others; end another program, or raise"
              + " the agent's --max-sessions");
    }
    return Optional.empty();
  }

  private static boolean isExclusive(Ticket ticket, long wallMs) {
    return ticket.getExclusive()
        && (ticket.getExclusiveUntilMs() == 0 || wallMs < ticket.getExclusiveUntilMs());
  }
}
