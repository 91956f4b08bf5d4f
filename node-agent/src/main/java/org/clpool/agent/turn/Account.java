package org.clpool.agent.turn;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The time that a priority, a tenant, a job or a session has had of one device, divided by its
 * weight. Accounts form a tree in that order, and among siblings the one that has had least goes
 * first.
 */
final class Account {
  /** However long a kernel ran, its owner sits out no more than this much of its own share. */
  private static final double MAX_DEBT_NANOS = 30e9;

  /** So a debt that nobody is there to collect fades, and a short absence loses no claim. */
  private static final double CATCH_UP = 2;

  private final @Nullable Account parent;
  private final long serial;
  private final double creditNanos;
  private final double headStart;
  private final Map<Object, Account> children = new LinkedHashMap<>();
  private long lastSerial;
  private double weight = 1;
  private double used;
  private boolean keepsDebt;

  /** Follows the least that an active child has used, and never falls. */
  private double level;

  /** How many sessions at or below it want the device or have it. */
  private int active;

  Account() {
    this(null, 0, 0, 0);
  }

  private Account(@Nullable Account parent, long serial, double creditNanos, double headStart) {
    this.parent = parent;
    this.serial = serial;
    this.creditNanos = creditNanos;
    this.headStart = headStart;
  }

  /**
   * Finds or makes a child.
   *
   * @param creditNanos how much of the time that it left unused it may still claim
   * @param headStart by how much it may be ahead of a sibling, and still go first
   */
  Account child(Object name, double creditNanos, double headStart) {
    return children.computeIfAbsent(
        name, any -> new Account(this, ++lastSerial, creditNanos, headStart));
  }

  /** Lets its debt outlive its last session. */
  void keepDebt() {
    keepsDebt = true;
  }

  /** Removes an inactive leaf, and each account that is then empty and has no debt to keep. */
  void close() {
    if (parent != null && children.isEmpty()) {
      parent
          .children
          .values()
          .removeIf(child -> child.keepsDebt ? child.isSettled() : child.equals(this));
      parent.close();
    }
  }

  void weigh(double weight) {
    this.weight = weight;
  }

  @Nullable Account activeChild(Object name) {
    Account child = children.get(name);
    return child != null && child.active > 0 ? child : null;
  }

  void activate() {
    if (parent != null) {
      if (active++ == 0) {
        used = Math.max(used, parent.level - creditNanos / weight);
      }
      parent.activate();
    }
  }

  void deactivate() {
    if (parent != null) {
      active--;
      parent.deactivate();
    }
  }

  /** For an active account. */
  void charge(double nanos) {
    if (parent != null) {
      double cost = nanos / weight;
      used = Math.max(used, Math.min(used + cost, parent.level + MAX_DEBT_NANOS / weight));
      parent.raiseLevel(CATCH_UP * cost);
      parent.charge(nanos);
    }
  }

  /** Cancels its debts, for when it has the device to itself. */
  void forgive() {
    if (parent != null) {
      parent.level = Math.max(parent.level, used);
      parent.forgive();
    }
  }

  /** Negative if the first goes first. Both lie equally deep. */
  static int compare(Account a, Account b) {
    if (a.parent != null && b.parent != null && !Objects.equals(a.parent, b.parent)) {
      return compare(a.parent, b.parent);
    }
    int byUse = Double.compare(a.used - a.headStart, b.used - b.headStart);
    return byUse != 0 ? byUse : Long.compare(a.serial, b.serial);
  }

  private boolean isSettled() {
    return parent != null && children.isEmpty() && used <= parent.level;
  }

  private void raiseLevel(double most) {
    double least = level + most;
    for (Account child : children.values()) {
      if (child.active > 0) {
        least = Math.min(least, child.used);
      }
    }
    level = Math.max(level, least);
  }
}
