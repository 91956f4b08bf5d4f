package org.clpool.cli.settings;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes, durations, counts and switches. The twin of the shim's settings/values.c. */
public final class Values {
  private static final Pattern QUANTITY =
      Pattern.compile("([0-9]{1,19}(?:\\.[0-9]{1,9})?) *([a-z]*) *");
  private static final long SECOND = 1_000_000_000L;

  private Values() {}

  /** Bytes from "4096", "4G", "4GB", "4 GiB" or "1.5g". Every unit is a power of 1024. */
  public static long parseSize(String text) {
    Matcher quantity = QUANTITY.matcher(plain(text));
    long bytes = quantity.matches() ? scale(quantity.group(1), sizeUnit(quantity.group(2))) : -1;
    if (bytes < 0) {
      throw new SettingsException(Text.shown(text) + " is not a size; write it like 512M or 4GiB");
    }
    return bytes;
  }

  /** A time from "30s", "1.5 min" or "1h30m". Only zero may go without a unit. */
  public static Duration parseDuration(String text) {
    String rest = plain(text);
    if (rest.equals("0")) {
      return Duration.ZERO;
    }
    long total = 0;
    do {
      Matcher quantity = QUANTITY.matcher(rest);
      long part = quantity.lookingAt() ? scale(quantity.group(1), timeUnit(quantity.group(2))) : -1;
      if (part < 0 || part > Long.MAX_VALUE - total) {
        throw new SettingsException(
            Text.shown(text) + " is not a duration; give a unit, as in 50us, 30s or 5m");
      }
      total += part;
      rest = rest.substring(quantity.end());
    } while (!rest.isEmpty());
    return Duration.ofNanos(total);
  }

  /** How many devices; zero stands for "all". A written 0 could mean none, or the first. */
  static long parseCount(String text) {
    if (Text.lower(text).equals("all")) {
      return 0;
    }
    if (!text.matches("[0-9]{1,9}") || Long.parseLong(text) == 0) {
      throw new SettingsException(
          Text.shown(text) + " is not a number of devices; write 1 or more, or all");
    }
    return Long.parseLong(text);
  }

  static boolean parseSwitch(String text) {
    return switch (Text.lower(text)) {
      case "1", "true", "yes", "on" -> true;
      case "0", "false", "no", "off" -> false;
      default -> throw new SettingsException(Text.shown(text) + " is not a switch; write 1 or 0");
    };
  }

  private static String plain(String text) {
    return Text.lower(Text.trim(text)).replace('\u00a0', ' ').replace('\u00b5', 'u');
  }

  /** Rounds down. Negative if the unit is unknown or the product is too large. */
  private static long scale(String number, long unit) {
    BigInteger product = new BigDecimal(number).multiply(BigDecimal.valueOf(unit)).toBigInteger();
    return unit == 0 || product.bitLength() >= Long.SIZE ? -1 : product.longValue();
  }

  private static long sizeUnit(String unit) {
    return switch (unit) {
      case "", "b" -> 1;
      case "k", "kb", "ki", "kib" -> 1L << 10;
      case "m", "mb", "mi", "mib" -> 1L << 20;
      case "g", "gb", "gi", "gib" -> 1L << 30;
      case "t", "tb", "ti", "tib" -> 1L << 40;
      default -> 0;
    };
  }

  private static long timeUnit(String unit) {
    return switch (unit) {
      case "ns" -> 1;
      case "us" -> 1_000;
      case "ms" -> 1_000_000;
      case "s", "sec", "secs", "second", "seconds" -> SECOND;
      case "m", "min", "mins", "minute", "minutes" -> 60 * SECOND;
      case "h", "hr", "hour", "hours" -> 3_600 * SECOND;
      case "d", "day", "days" -> 86_400 * SECOND;
      default -> 0;
    };
  }
}
