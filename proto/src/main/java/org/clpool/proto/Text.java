package org.clpool.proto;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Text for people. */
public final class Text {
  private static final String[] UNITS = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

  private Text() {}

  /** Spells out each character that could move a cursor, start a log line or reorder text. */
  public static String harmless(String text) {
    StringBuilder out = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); ) {
      int c = text.codePointAt(i);
      i += Character.charCount(c);
      switch (Character.getType(c)) {
        case Character.CONTROL,
            Character.FORMAT,
            Character.LINE_SEPARATOR,
            Character.PARAGRAPH_SEPARATOR,
            Character.SURROGATE ->
            out.append(String.format(Locale.ROOT, c < 0x100 ? "\\x%02x" : "\\u%04x", c));
        default -> out.appendCodePoint(c);
      }
    }
    return out.toString();
  }

  /** As {@link #harmless(String)}, of at most the first {@code limit} characters. */
  public static String harmless(String text, int limit) {
    return text.length() <= limit ? harmless(text) : harmless(text.substring(0, limit)) + "...";
  }

  /** A size such as "1.5 GiB". */
  public static String size(long bytes) {
    double value = bytes < 0 ? bytes + 0x1p64 : (double) bytes;
    int unit = 0;
    for (; value >= 1024; unit++) {
      value /= 1024;
    }
    return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", value, UNITS[unit]);
  }

  /** A duration such as "3m20s". */
  public static String duration(long millis) {
    long s = millis / 1000;
    if (s < 60) {
      return s < 10 && millis % 1000 != 0 ? millis + "ms" : s + "s";
    }
    if (s < 3600) {
      return s / 60 + "m" + s % 60 + "s";
    }
    return s < 86400 ? s / 3600 + "h" + s / 60 % 60 + "m" : s / 86400 + "d" + s / 3600 % 24 + "h";
  }

  /** A time since 1970, in RFC 3339 and UTC. */
  public static String time(long millis) {
    return Instant.ofEpochMilli(millis).truncatedTo(ChronoUnit.SECONDS).toString();
  }

  /** The first few items, and then such as " and 3 more". */
  public static <T> String firstFew(
      Collection<T> items, int shown, String separator, Function<T, String> show) {
    return items.stream().limit(shown).map(show).collect(Collectors.joining(separator))
        + (items.size() > shown ? " and " + (items.size() - shown) + " more" : "");
  }

  /** "1 device", "2 devices". */
  public static String count(long n, String noun) {
    return n + " " + noun + (n == 1 ? "" : "s");
  }
}
