package org.clpool.cli.admin;

import java.io.IOException;
import java.time.Duration;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.settings.Values;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.Login;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Refusal;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** `clpool top`. */
@Command(
    name = "top",
    description = {
      "Watch how busy each device, tenant and job is, until Ctrl-C.",
      "Into a pipe or a file it prints once, unless --count says otherwise."
    })
public final class TopCommand implements Callable<Integer> {
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(10);
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("HH:mm:ss");

  @Mixin private BrokerOptions pool = new BrokerOptions();

  @Option(
      names = "--interval",
      paramLabel = "DURATION",
      description = "The time between two looks (default: 1s).")
  private String interval = "1s";

  @Option(names = "--count", paramLabel = "N", description = "Stop after so many looks.")
  private @Nullable String count;

  private @Nullable BrokerConnection connection;

  @Override
  public Integer call() throws InterruptedException {
    long pauseMs = Values.duration("--interval", interval).toMillis();
    if (pauseMs == 0) {
      throw new UserException("--interval must be at least 1ms");
    }
    Screen screen = new Screen();
    int looks = count != null ? Amounts.count("--count", count) : screen.isTerminal() ? 0 : 1;
    try {
      for (long look = 1; ; look++) {
        if (!screen.show(look(look == 1)) || look == looks) {
          return 0;
        }
        Thread.sleep(pauseMs);
      }
    } finally {
      hangUp();
    }
  }

  /** After the first look, it waits for a broker that has gone away. */
  private List<List<String>> look(boolean isFirst) {
    String time = TIME.format(LocalTime.now(ZoneId.systemDefault()));
    RuntimeException failure;
    try {
      PoolStatus status = fetch();
      List<List<String>> parts = new ArrayList<>();
      parts.add(List.of(time + "  " + summary(status)));
      ActivityTable.live(status).forEach(table -> parts.add(table.lines()));
      return parts;
    } catch (IOException e) {
      failure = UserException.of("the broker did not answer", e);
    } catch (RefusedException e) {
      if (e.reason() != Refusal.Reason.REASON_UNAVAILABLE) {
        throw e;
      }
      failure = e;
    }
    if (isFirst) {
      throw failure;
    }
    hangUp();
    return List.of(
        List.of(time + "  Trying again: " + Text.harmless(UserException.describe(failure))));
  }

  private PoolStatus fetch() throws IOException {
    if (connection == null) {
      connection = BrokerConnection.open(pool.brokers(), pool.token(), Login.Purpose.PURPOSE_ADMIN);
    }
    return connection.status(ANSWER_TIMEOUT);
  }

  private void hangUp() {
    if (connection != null) {
      connection.close();
      connection = null;
    }
  }

  private static String summary(PoolStatus status) {
    return "%s, %s, %d waiting for devices"
        .formatted(
            Text.count(status.getDevicesCount(), "device"),
            Text.count(status.getJobsCount(), "job"),
            status.getWaitingRequests());
  }
}
