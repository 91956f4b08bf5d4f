package org.clpool.cli.settings;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The settings of one source: the flags, the environment or a file. Immutable once filled. */
final class Layer {
  /** A checked value. Sizes are in bytes, durations in nanoseconds, and switches 0 or 1. */
  record Entry(String canonical, String written, String origin) {}

  /** What decoding leaves of a byte that is not UTF-8. */
  private static final int REPLACEMENT_CHARACTER = 0xfffd;

  private final Map<Setting, Entry> entries = new EnumMap<>(Setting.class);
  private final String home;
  private final String directory;

  /** Relative paths start at the directory, if it is not empty. */
  Layer(String home, String directory) {
    this.home = home;
    this.directory = directory;
  }

  Layer copy() {
    Layer copy = new Layer(home, directory);
    copy.entries.putAll(entries);
    return copy;
  }

  Optional<Entry> get(Setting setting) {
    return Optional.ofNullable(entries.get(setting));
  }

  void putLines(Path file, List<String> lines) {
    for (int i = 0; i < lines.size(); i++) {
      String origin = file + ":" + (i + 1);
      String statement = Text.statement(lines.get(i));
      if (statement.isEmpty()) {
        continue;
      }
      int equals = statement.indexOf('=');
      if (equals < 0) {
        throw new SettingsException("expected NAME=value").at(origin);
      }
      String name = Text.trim(statement.substring(0, equals));
      Setting setting = Setting.named(name).orElseThrow(() -> unknown(name).at(origin));
      String value;
      try {
        value = Text.value(statement.substring(equals + 1));
      } catch (SettingsException e) {
        throw e.at(origin + ": " + setting.key());
      }
      put(setting, value, origin);
    }
  }

  /** An empty value sets nothing. */
  void put(Setting setting, String written, String origin) {
    String value = Text.trim(written);
    if (value.isEmpty()) {
      return;
    }
    try {
      Entry entry = new Entry(canonical(setting, value), value, origin);
      Entry earlier = entries.putIfAbsent(setting, entry);
      if (earlier != null && !earlier.canonical().equals(entry.canonical())) {
        throw new SettingsException("has another value at " + earlier.origin() + "; keep one");
      }
      if (entries.containsKey(Setting.TOKEN) && entries.containsKey(Setting.TOKEN_FILE)) {
        throw new SettingsException("CLPOOL_TOKEN and CLPOOL_TOKEN_FILE are both set; keep one");
      }
    } catch (SettingsException e) {
      throw e.at(origin.startsWith("-") ? origin : origin + ": " + setting.key());
    }
  }

  private String canonical(Setting setting, String value) {
    return switch (setting.kind()) {
      case TEXT -> text(value);
      case PATH -> path(value);
      case ADDRESSES -> String.join(",", Addresses.canonicalList(value, Addresses.BROKER_PORT));
      case TOKEN -> TokenFile.canonical(value);
      case CHOICE -> choice(setting.choices(), value);
      case SWITCH -> Values.parseSwitch(value) ? "1" : "0";
      case COUNT -> Long.toString(Values.parseCount(value));
      case SIZE -> Long.toString(Values.parseSize(value));
      case DURATION -> Long.toString(Values.parseDuration(value).toNanos());
    };
  }

  private static String text(String value) {
    if (value.indexOf(REPLACEMENT_CHARACTER) >= 0) {
      throw new SettingsException("is not UTF-8 text");
    }
    return value;
  }

  private static String choice(List<String> choices, String value) {
    if (!choices.contains(Text.lower(value))) {
      throw new SettingsException(
          Text.shown(value) + " is not one of " + String.join("|", choices));
    }
    return Text.lower(value);
  }

  private String path(String value) {
    if (TokenFile.resemblesToken(value)) {
      throw new SettingsException("wants a file's name; a token itself goes in CLPOOL_TOKEN");
    }
    for (String prefix : List.of("~/", "$HOME/", "${HOME}/")) {
      if (value.startsWith(prefix)) {
        if (home.isEmpty()) {
          throw new SettingsException("HOME is not set; write the whole path");
        }
        return home + "/" + value.substring(prefix.length());
      }
    }
    return value.startsWith("/") || directory.isEmpty() ? value : directory + "/" + value;
  }

  /** Fails where the locale's character set lacks one of the path's letters. */
  static Path toPath(String text) {
    try {
      return Path.of(text);
    } catch (InvalidPathException e) {
      throw new SettingsException("cannot use the path " + text + "; set LC_ALL=C.UTF-8");
    }
  }

  private static SettingsException unknown(String name) {
    String advice =
        Setting.named("CLPOOL_" + name)
            .map(setting -> "write " + setting.key())
            .orElse("docs/settings.md lists them");
    return new SettingsException(Text.shown(name) + " is not a setting; " + advice);
  }
}
