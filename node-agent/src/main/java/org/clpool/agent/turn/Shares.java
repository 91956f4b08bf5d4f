package org.clpool.agent.turn;

import java.util.List;
import org.clpool.proto.Priority;
import org.clpool.proto.Share;
import org.clpool.worker.engine.turn.Tempo;

/** The accounts of one device. */
final class Shares {
  /** A priority counts this many times as much as the next lower one that wants the device. */
  static final int PRIORITY_RATIO = 20;

  private static final List<Priority> UPWARD =
      List.of(Priority.PRIORITY_LOW, Priority.PRIORITY_NORMAL, Priority.PRIORITY_HIGH);
  private static final int NORMAL = 1;

  private final Account root = new Account();
  private final Tempo tempo;

  Shares(Tempo tempo) {
    this.tempo = tempo;
  }

  /** Higher for a higher priority. */
  static int rank(Share share) {
    int rank = UPWARD.indexOf(share.getPriority());
    return rank < 0 ? NORMAL : rank;
  }

  /** Finds or makes a session's account, and gives its tenant this weight. */
  Account open(Party party, Share share) {
    int rank = rank(share);
    double credit = (double) tempo.turnNanos();
    Account tenant =
        root.child(rank, 0, (double) rank * tempo.sliceNanos()).child(party.tenant, credit, 0);
    tenant.keepDebt();
    tenant.weigh(Math.max(1, share.getWeight()));
    return tenant.child(party.job, credit, 0).child(party, credit, 0);
  }

  void charge(Account session, double nanos) {
    double weight = 1;
    for (int rank = 0; rank < UPWARD.size(); rank++) {
      Account priority = root.activeChild(rank);
      if (priority != null) {
        priority.weigh(weight);
        weight *= PRIORITY_RATIO;
      }
    }
    session.charge(nanos);
  }

  boolean isActiveAbove(int rank) {
    return rank + 1 < UPWARD.size()
        && (root.activeChild(rank + 1) != null || isActiveAbove(rank + 1));
  }
}
