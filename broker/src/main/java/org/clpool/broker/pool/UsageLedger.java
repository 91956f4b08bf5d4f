package org.clpool.broker.pool;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.Activity;
import org.clpool.proto.StoredUsage;
import org.clpool.proto.Text;
import org.clpool.proto.UsageQuery;
import org.clpool.proto.UsageReport;
import org.clpool.proto.UsageSheet;
import org.jspecify.annotations.Nullable;

/**
 * Each tenant's use of the devices, over restarts; see {@link UsageSheet}. Its bounds count records
 * and not their age, so that a clock which is set wrong once deletes nothing.
 */
final class UsageLedger {
  static final int DAYS_KEPT = 400;
  static final int DAYS_BY_THE_HOUR = 35;
  static final long SAVE_MS = 10_000;

  private static final String RECORDS = "usage/";
  private static final long HOUR_MS = 3600_000;
  private static final long LAST_HOUR = LocalDate.of(9999, 1, 1).toEpochDay() * UsageDay.HOURS;

  private final NavigableMap<Long, UsageDay> days = new TreeMap<>();

  /** The days to write, each with the receipts to give then. */
  private final Map<UsageDay, List<Runnable>> unsaved = new LinkedHashMap<>();

  private final Journal journal;
  private final Clock clock;
  private long saveAtMs;
  private boolean saving;

  UsageLedger(Records records, Journal journal, Clock clock) {
    this.journal = journal;
    this.clock = clock;
    saveAtMs = clock.nowMs() + SAVE_MS;
    records
        .intact(RECORDS, StoredUsage.parser())
        .forEach(d -> days.put(d.getDay(), new UsageDay(d)));
  }

  void hear(Node node, List<UsageSheet> sheets) {
    for (UsageSheet sheet : sheets) {
      if (sheet.getHour() < 0 || sheet.getHour() > LAST_HOUR) {
        continue;
      }
      UsageDay day =
          days.computeIfAbsent(
              sheet.getHour() / UsageDay.HOURS,
              number -> new UsageDay(StoredUsage.newBuilder().setDay(number).build()));
      if (day.add(sheet) || sheet.getClosed()) {
        List<Runnable> receipts = unsaved.computeIfAbsent(day, d -> new ArrayList<>());
        if (sheet.getClosed()) {
          UsageSheet receipt = sheet.toBuilder().clearTenants().build();
          receipts.add(() -> node.usageStored.add(receipt));
          saveAtMs = Math.min(saveAtMs, clock.nowMs());
        }
      }
    }
  }

  void tick() {
    if (saving || clock.nowMs() < saveAtMs) {
      return;
    }
    saveAtMs = clock.nowMs() + SAVE_MS;
    trim();
    Map<UsageDay, List<Runnable>> due = new LinkedHashMap<>(unsaved);
    unsaved.clear();
    due.forEach(this::save);
  }

  /** Of one tenant, or of all if it is null. The period grows to whole hours, or folded days. */
  UsageReport report(UsageQuery query, @Nullable String tenant) {
    long untilMs = query.getUntilMs() == 0 ? clock.wallMs() + 1 : query.getUntilMs();
    if (query.getSinceMs() < 0 || untilMs <= query.getSinceMs()) {
      throw Refusals.badRequest("the period must start before it ends, and before now");
    }
    long from = query.getSinceMs() / HOUR_MS;
    long last = Math.min((untilMs - 1) / HOUR_MS, LAST_HOUR);
    from -= isFolded(from) ? from % UsageDay.HOURS : 0;
    last += isFolded(last) ? UsageDay.HOURS - 1 - last % UsageDay.HOURS : 0;
    Map<String, Activity> sums = new TreeMap<>();
    for (UsageDay day : days.values()) {
      day.sum(from, last + 1, sums);
    }
    UsageReport.Builder report =
        UsageReport.newBuilder().setSinceMs(from * HOUR_MS).setUntilMs((last + 1) * HOUR_MS);
    sums.forEach(
        (name, sum) -> {
          if (tenant == null || tenant.equals(name)) {
            report.putTenants(Text.harmless(name, 64), sum);
          }
        });
    return report.build();
  }

  private boolean isFolded(long hour) {
    UsageDay day = days.get(hour / UsageDay.HOURS);
    return day != null && day.isFolded();
  }

  private void save(UsageDay day, List<Runnable> receipts) {
    saving = true;
    var unused =
        journal
            .put(name(day), day.stored(), true)
            .whenComplete(
                (saved, failure) -> {
                  saving = false;
                  if (failure == null) {
                    receipts.forEach(Runnable::run);
                  } else {
                    unsaved.computeIfAbsent(day, d -> new ArrayList<>());
                  }
                });
  }

  private void trim() {
    int newer = 0;
    for (UsageDay day : List.copyOf(days.descendingMap().values())) {
      if (newer >= DAYS_KEPT) {
        days.remove(day.day);
        unsaved.getOrDefault(day, List.of()).forEach(Runnable::run);
        unsaved.remove(day);
        journal.deleteLater(name(day));
      } else if (newer >= DAYS_BY_THE_HOUR && !day.isFolded()) {
        day.fold();
        unsaved.computeIfAbsent(day, d -> new ArrayList<>());
      }
      newer++;
    }
  }

  private static String name(UsageDay day) {
    return RECORDS + LocalDate.ofEpochDay(day.day);
  }
}
