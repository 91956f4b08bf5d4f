package org.clpool.broker.pool;

import com.google.protobuf.ByteString;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.clpool.proto.Activities;
import org.clpool.proto.Activity;
import org.clpool.proto.StoredUsage;
import org.clpool.proto.UsageSheet;

/** One day's {@link StoredUsage}. */
final class UsageDay {
  static final int HOURS = 24;

  /** Since 1970. */
  final long day;

  private final Map<Long, Map<String, Activity>> hours = new TreeMap<>();
  private final Map<ByteString, UsageSheet> counted = new HashMap<>();
  private boolean folded;

  UsageDay(StoredUsage stored) {
    day = stored.getDay();
    folded = stored.getFolded();
    stored.getHoursList().forEach(h -> hours.put(h.getHour(), new HashMap<>(h.getTenantsMap())));
    stored.getCountedList().forEach(sheet -> counted.put(sheet.getWriter(), sheet));
  }

  boolean isFolded() {
    return folded;
  }

  /** Counts what is new in the sheet, and returns whether anything was. */
  boolean add(UsageSheet sheet) {
    UsageSheet last = counted.getOrDefault(sheet.getWriter(), UsageSheet.getDefaultInstance());
    if (folded || sheet.getHour() < last.getHour()) {
      return false;
    }
    // An agent that has crashed tells of less than it did before, from its file.
    UsageSheet.Builder known =
        sheet.getHour() == last.getHour() ? last.toBuilder() : UsageSheet.newBuilder();
    boolean changed = false;
    for (Map.Entry<String, Activity> told : sheet.getTenantsMap().entrySet()) {
      Activity before = known.getTenantsOrDefault(told.getKey(), Activities.NONE);
      Activity more = Activities.since(before, told.getValue());
      if (!more.equals(Activities.NONE)) {
        known.putTenants(told.getKey(), Activities.plus(before, more));
        hours
            .computeIfAbsent(sheet.getHour(), hour -> new HashMap<>())
            .merge(told.getKey(), more, Activities::plus);
        changed = true;
      }
    }
    if (changed) {
      counted.put(
          sheet.getWriter(), known.setWriter(sheet.getWriter()).setHour(sheet.getHour()).build());
    }
    return changed;
  }

  /** Adds the hours from {@code from} up to, but without, {@code until} to each tenant's sum. */
  void sum(long from, long until, Map<String, Activity> sums) {
    hours.forEach(
        (hour, tenants) -> {
          if (hour >= from && hour < until) {
            tenants.forEach((tenant, activity) -> sums.merge(tenant, activity, Activities::plus));
          }
        });
  }

  /** Keeps only the day's sums, and takes no more sheets. */
  void fold() {
    Map<String, Activity> sums = new HashMap<>();
    sum(0, Long.MAX_VALUE, sums);
    hours.clear();
    hours.put(day * HOURS, sums);
    counted.clear();
    folded = true;
  }

  StoredUsage stored() {
    StoredUsage.Builder stored =
        StoredUsage.newBuilder().setDay(day).setFolded(folded).addAllCounted(counted.values());
    hours.forEach((hour, tenants) -> stored.addHoursBuilder().setHour(hour).putAllTenants(tenants));
    return stored.build();
  }
}
