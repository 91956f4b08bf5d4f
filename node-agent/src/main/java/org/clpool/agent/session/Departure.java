package org.clpool.agent.session;

import java.util.Optional;
import org.clpool.proto.Leave;
import org.clpool.proto.Left;
import org.clpool.proto.Text;

/** What one session's process was asked about leaving, and has answered. One order at a time. */
final class Departure {
  private static final int MAX_OBJECTION_CHARS = 500;

  private long lastOrder;
  private boolean awaited;
  private long askedEdition;
  private long edition;
  private String objection = "";
  private boolean parkingDue;

  /** {@code edition} is the ticket's. */
  Departure(long edition) {
    this.edition = edition;
  }

  /** See SessionReport.edition. */
  long edition() {
    return edition;
  }

  String objection() {
    return objection;
  }

  /** Makes the next order one to park, and due whatever the edition. */
  void askToPark() {
    parkingDue = true;
  }

  /** The order to send now, if any, given the job's edition. */
  Optional<Leave> next(long current) {
    if (awaited || (current <= edition && !parkingDue)) {
      return Optional.empty();
    }
    Leave order = Leave.newBuilder().setOrder(++lastOrder).setMayPark(parkingDue).build();
    awaited = true;
    askedEdition = Math.max(edition, current);
    parkingDue = false;
    return Optional.of(order);
  }

  /** Returns false for an answer to no order. */
  boolean answered(Left answer) {
    if (!awaited || answer.getOrder() != lastOrder) {
      return false;
    }
    awaited = false;
    edition = askedEdition;
    objection = Text.harmless(answer.getObjection().toStringUtf8(), MAX_OBJECTION_CHARS);
    return true;
  }
}
