package org.clpool.cli.settings;

import java.time.Duration;
import java.util.List;

/** The values of flags that are no settings, but are written in the same way. */
public final class Values {
  private Values() {}

  /** Bytes from "4096", "4G" or "1.5 GiB". */
  public static long parseSize(String text) {
    return Parser.check(Setting.MIN_MEMORY, text, "").number();
  }

  /** A time from "30s", "1.5 min" or "1h30m". */
  public static Duration parseDuration(String text) {
    return Duration.ofNanos(Parser.check(Setting.WAIT, text, "").number());
  }

  /** Each broker of a list as "host:port", "[ipv6]:port" or "unix:path". */
  public static List<String> parseBrokers(String text) {
    return brokers(Parser.check(Setting.BROKER, text, ""));
  }

  static List<String> brokers(Parser.Value list) {
    return List.of(Parser.local(list.bytes()).split(",", -1));
  }
}
