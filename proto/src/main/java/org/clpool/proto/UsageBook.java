package org.clpool.proto;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;

/** A node's side of {@link UsageSheet}. One thread calls it. */
public final class UsageBook {
  private static final long HOUR_MS = 3600_000;
  private static final int WRITER_BYTES = 8;
  private static final int SHEETS_IN_A_HEARTBEAT = 48;

  /** Thirty days without a broker. */
  private static final int MAX_SHEETS = 720;

  private final List<UsageSheet> closed = new ArrayList<>();
  private final Map<ByteString, Activity> noted = new HashMap<>();
  private final UsageSheet.Builder open = UsageSheet.newBuilder();
  private final LongSupplier nowMs;
  private long offsetMs;

  /**
   * @param earlier what the node's last agent left
   * @param nowMs a clock that never jumps
   */
  public UsageBook(List<UsageSheet> earlier, LongSupplier nowMs) {
    this.nowMs = nowMs;
    earlier.forEach(sheet -> closed.add(sheet.toBuilder().setClosed(true).build()));
    startAfresh();
  }

  /** Enters what a session has done since it was last noted. */
  public void note(SessionReport session) {
    Activity before = noted.getOrDefault(session.getId(), Activities.NONE);
    Activity now =
        Activities.byDevice(session).values().stream().reduce(Activities.NONE, Activities::plus);
    Activity more = Activities.since(before, now);
    if (!more.equals(Activities.NONE)) {
      turnPage();
      noted.put(session.getId(), Activities.plus(before, more));
      String tenant = session.getTenant();
      open.putTenants(
          tenant, Activities.plus(open.getTenantsOrDefault(tenant, Activities.NONE), more));
    }
  }

  public void noteEnd(SessionReport session) {
    note(session);
    noted.remove(session.getId());
  }

  /** Takes the broker's time and receipts. A node starts no session before its first roll. */
  public void rolled(Roll roll) {
    offsetMs = roll.getWallMs() - nowMs.getAsLong();
    for (UsageSheet receipt : roll.getUsageStoredList()) {
      closed.removeIf(
          sheet ->
              sheet.getHour() == receipt.getHour()
                  && sheet.getWriter().equals(receipt.getWriter()));
    }
  }

  /** Ends the open sheet, so that the broker stores it at once. */
  public void close() {
    closeSheet();
    startAfresh();
  }

  /** All that the broker may not have stored, oldest first. */
  public List<UsageSheet> sheets() {
    turnPage();
    List<UsageSheet> all = new ArrayList<>(closed);
    if (open.getTenantsCount() > 0) {
      all.add(open.build());
    }
    return all;
  }

  public List<UsageSheet> forHeartbeat() {
    return sheets().stream().limit(SHEETS_IN_A_HEARTBEAT).toList();
  }

  private void turnPage() {
    long hour = (nowMs.getAsLong() + offsetMs) / HOUR_MS;
    if (hour != open.getHour()) {
      closeSheet();
      // The broker's clock was set back, and one writer's hours only rise.
      if (hour < open.getHour()) {
        startAfresh();
      }
      open.setHour(hour);
    }
  }

  private void closeSheet() {
    if (open.getTenantsCount() > 0) {
      if (closed.size() >= MAX_SHEETS) {
        closed.remove(0);
      }
      closed.add(open.clone().setClosed(true).build());
      open.clearTenants();
    }
  }

  private void startAfresh() {
    open.setWriter(ByteString.copyFrom(Macs.random(WRITER_BYTES)));
  }
}
