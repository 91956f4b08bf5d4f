package org.clpool.cli.settings;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The settings, each from a flag, else the environment, else the user's file, else the system's.
 * Immutable. The twin of the shim's settings/settings.c; a fault is a {@link SettingsException}.
 */
public final class Settings {
  private static final Path SYSTEM_FILE = Path.of("/etc/clpool/clpool.conf");

  /** Strongest first; the first holds the flags. */
  private final List<Layer> layers;

  /** Why a file that exists could not be read, or empty. It matters only if no broker is set. */
  private final String unreadable;

  private Settings(List<Layer> layers, String unreadable) {
    this.layers = List.copyOf(layers);
    this.unreadable = unreadable;
  }

  /** Reads this process's environment and the two files. */
  public static Settings load() {
    return load(System.getenv());
  }

  /** Reads the given environment and the two files. */
  public static Settings load(Map<String, String> environment) {
    String home = environment.getOrDefault("HOME", "");
    return load(
        environment,
        home.isEmpty()
            ? List.of(SYSTEM_FILE)
            : List.of(Layer.toPath(home + "/.config/clpool/clpool.conf"), SYSTEM_FILE));
  }

  /** Reads the given environment, and those of the files that exist, strongest first. */
  public static Settings load(Map<String, String> environment, List<Path> files) {
    String home = environment.getOrDefault("HOME", "");
    Layer variables = new Layer(home, "");
    for (Setting setting : Setting.values()) {
      variables.put(setting, environment.getOrDefault(setting.key(), ""), "environment");
    }
    List<Layer> layers = new ArrayList<>(List.of(new Layer(home, ""), variables));
    String unreadable = "";
    for (Path file : files) {
      Path directory = file.getParent();
      Layer layer = new Layer(home, directory == null ? "" : directory.toString());
      try {
        layer.putLines(file, Text.readLines(file));
        layers.add(layer);
      } catch (IOException e) {
        if (Files.exists(file)) {
          unreadable = "cannot read " + file + ": " + TokenFile.reason(e);
        }
      }
    }
    return new Settings(layers, unreadable);
  }

  /** These settings with a flag, such as "--broker", on top. A null value changes nothing. */
  public Settings withFlag(Setting setting, String flag, @Nullable String value) {
    if (value == null) {
      return this;
    }
    if (Text.trim(value).isEmpty()) {
      throw new SettingsException("needs a value").at(flag);
    }
    List<Layer> changed = new ArrayList<>(layers);
    changed.set(0, layers.get(0).copy());
    changed.get(0).put(setting, value, flag);
    return new Settings(changed, unreadable);
  }

  /** The checked value: a choice in lower case, a size in bytes, a duration in nanoseconds. */
  public Optional<String> text(Setting setting) {
    return find(setting).map(Layer.Entry::canonical);
  }

  /** The value for people to read. A token is hidden. */
  public Optional<String> shown(Setting setting) {
    return find(setting).map(entry -> setting == Setting.TOKEN ? "..." : entry.written());
  }

  /** Where the value came from: the flag, "environment" or "FILE:LINE". */
  public Optional<String> origin(Setting setting) {
    return find(setting).map(Layer.Entry::origin);
  }

  /** Whether a switch is set and on. */
  public boolean isOn(Setting setting) {
    return text(setting).filter("1"::equals).isPresent();
  }

  /** A size in bytes, or a number of devices, where zero is all. */
  public OptionalLong number(Setting setting) {
    return text(setting).stream().mapToLong(Long::parseLong).findFirst();
  }

  public Optional<Duration> duration(Setting setting) {
    return text(setting).map(Long::parseLong).map(Duration::ofNanos);
  }

  public Optional<Path> path(Setting setting) {
    return text(setting).map(Layer::toPath);
  }

  /** Each broker as "host:port", "[ipv6]:port" or "unix:path". Empty if none is set. */
  public List<String> brokers() {
    Optional<String> list = text(Setting.BROKER);
    if (list.isEmpty() && !unreadable.isEmpty()) {
      throw new SettingsException(unreadable);
    }
    return list.map(text -> List.of(text.split(",", -1))).orElse(List.of());
  }

  /** The token itself or the one in the token file, whichever the stronger source names. */
  public Optional<String> token() {
    return text(Setting.TOKEN).or(() -> path(Setting.TOKEN_FILE).map(TokenFile::read));
  }

  /** Puts the flags into a child's environment, so that its shim sees these same settings. */
  public void exportFlags(Map<String, String> environment) {
    for (Setting setting : Setting.values()) {
      Optional<Layer.Entry> flag = layers.get(0).get(setting);
      if (flag.isPresent()) {
        rival(setting).ifPresent(rival -> environment.remove(rival.key()));
        environment.put(setting.key(), written(setting, flag.get().canonical()));
      }
    }
  }

  private static String written(Setting setting, String canonical) {
    return switch (setting.kind()) {
      case PATH -> Layer.toPath(canonical).toAbsolutePath().toString();
      case COUNT -> canonical.equals("0") ? "all" : canonical;
      case DURATION -> canonical + "ns";
      default -> canonical;
    };
  }

  private Optional<Layer.Entry> find(Setting setting) {
    for (Layer layer : layers) {
      if (layer.get(setting).isPresent() || rival(setting).flatMap(layer::get).isPresent()) {
        return layer.get(setting);
      }
    }
    return Optional.empty();
  }

  /** A token and a token file are one setting: either hides both of a weaker source. */
  private static Optional<Setting> rival(Setting setting) {
    return switch (setting) {
      case TOKEN -> Optional.of(Setting.TOKEN_FILE);
      case TOKEN_FILE -> Optional.of(Setting.TOKEN);
      default -> Optional.empty();
    };
  }
}
