package org.clpool.cli.admin;

import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.TreeMap;
import org.clpool.broker.http.ActivityJson;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Values;
import org.clpool.proto.Activity;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.Text;
import org.clpool.proto.UsageQuery;
import org.clpool.proto.UsageReport;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** `clpool usage`. */
@Command(
    name = "usage",
    description = {
      "Sum each tenant's device time over a period. A client token sees only its own tenant.",
      "A TIME is a day in UTC (2026-03-01), a moment (2026-03-01T08:00+01:00) or so long ago (7d)."
    })
public final class UsageCommand implements Runnable {
  @Mixin private BrokerOptions pool = new BrokerOptions();
  @Mixin private JsonOption json = new JsonOption();

  @Option(names = "--since", paramLabel = "TIME", description = "Its start (default: 30d).")
  private String since = "30d";

  @Option(names = "--until", paramLabel = "TIME", description = "Its end (default: now).")
  private @Nullable String until;

  @Override
  public void run() {
    Instant now = Instant.now();
    UsageQuery.Builder query = UsageQuery.newBuilder().setSinceMs(millis("--since", since, now));
    if (until != null) {
      query.setUntilMs(Math.max(1, millis("--until", until, now)));
      if (query.getUntilMs() <= query.getSinceMs()) {
        throw new UserException(
            "--until must be later than --since, which is " + Text.time(query.getSinceMs()));
      }
    }
    UsageReport report = pool.ask(AdminRequest.newBuilder().setUsage(query)).getUsage();
    json.print(() -> ActivityJson.usage(report), () -> print(report));
  }

  /** Since 1970, and no earlier. */
  static long millis(String flag, String text, Instant now) {
    try {
      Instant time;
      if (text.equalsIgnoreCase("now")) {
        time = now;
      } else if (text.matches("\\d{4}-\\d\\d-\\d\\d")) {
        time = LocalDate.parse(text).atStartOfDay(ZoneOffset.UTC).toInstant();
      } else if (text.matches("\\d{4}-.*")) {
        time = OffsetDateTime.parse(text).toInstant();
      } else {
        time = now.minus(Values.duration(flag, text));
      }
      return Math.max(0, time.toEpochMilli());
    } catch (DateTimeParseException | UserException e) {
      throw new UserException(
          "%s takes a day (2026-03-01), a moment with its zone (2026-03-01T08:00Z) or a duration (7d), not '%s'"
              .formatted(flag, Text.harmless(text, 80)),
          e);
    }
  }

  private static void print(UsageReport report) {
    System.out.printf(
        "From %s to %s%n", Text.time(report.getSinceMs()), Text.time(report.getUntilMs()));
    if (report.getTenantsCount() == 0) {
      System.out.println("No device time was used.");
      return;
    }
    double all = report.getTenantsMap().values().stream().mapToDouble(Activity::getBusyNs).sum();
    Table table = new Table("TENANT", "DEVICE TIME", "SHARE", "WAITED", "SWAPPED OUT");
    new TreeMap<>(report.getTenantsMap())
        .forEach(
            (name, sum) ->
                table.row(
                    name,
                    hours(sum.getBusyNs()),
                    String.format(
                        Locale.ROOT, "%.1f%%", 100.0 * sum.getBusyNs() / Math.max(1, all)),
                    hours(sum.getWaitingNs()),
                    Text.size(sum.getSwappedOutBytes())));
    table.print();
  }

  /** Such as "120:04:05.3". */
  private static String hours(long nanos) {
    long tenths = nanos / 100_000_000;
    return String.format(
        Locale.ROOT,
        "%d:%02d:%02d.%d",
        tenths / 36_000,
        tenths / 600 % 60,
        tenths / 10 % 60,
        tenths % 10);
  }
}
