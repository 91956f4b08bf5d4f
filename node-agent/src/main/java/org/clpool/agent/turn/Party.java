package org.clpool.agent.turn;

import java.util.function.Consumer;
import org.clpool.proto.Share;
import org.clpool.proto.Turn;

/** One session on one device. Only its {@link Scheduler} changes it. */
final class Party {
  enum State {
    IDLE,
    /** Its job is alone, and it works without asking. */
    STANDING,
    WAITING,
    /** It has a turn, or has not yet given one back. */
    HOLDING
  }

  final String tenant;
  final String job;
  final Consumer<Turn.Builder> worker;

  Account account;
  int rank;
  State state = State.IDLE;

  /** What its worker last said: see TurnRequest. */
  double load = 1;

  boolean isLong;
  boolean timesKernels;

  /** It waits after a rest, and not after a turn. */
  boolean hasArrived;

  long askedNanos;
  long dueNanos;
  boolean isRecalled;

  /** Of its latest turn: see Turn.coarse. */
  boolean isCoarse;

  /** It holds a turn, and has no earlier holder's work before it or is none to later ones. */
  boolean runsBeside;

  /** What its worker was last told: see Turn.behind. */
  boolean isToldBehind;

  /** A command of it waits for room on the card, and it has asked for no turn since. */
  boolean lacksRoom;

  long lackingSinceNanos;

  boolean hasBeenActive;
  long activeNanos;
  long heardNanos;
  long toldStandingNanos;
  long toldInTurnsNanos;
  long busyNanos;
  long waitingNanos;

  Party(String tenant, String job, Share share, Shares shares, Consumer<Turn.Builder> worker) {
    this.tenant = tenant;
    this.job = job;
    this.worker = worker;
    rank = Shares.rank(share);
    account = shares.open(this, share);
  }

  boolean isActive() {
    return state == State.WAITING || state == State.HOLDING;
  }

  boolean precedes(Party other) {
    return Account.compare(account, other.account) < 0;
  }

  void become(State next) {
    boolean wasActive = isActive();
    state = next;
    if (isActive() && !wasActive) {
      account.activate();
    } else if (wasActive && !isActive()) {
      account.deactivate();
    }
  }

  void seenActive(long now) {
    hasBeenActive = true;
    activeNanos = now;
    heardNanos = now;
  }

  void reshare(Share share, Shares shares) {
    Account next = shares.open(this, share);
    if (!next.equals(account)) {
      State kept = state;
      become(State.IDLE);
      account.close();
      account = next;
      rank = Shares.rank(share);
      become(kept);
    }
  }
}
