package org.clpool.cli.settings;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.clpool.cli.settings.Parser.Sources;
import org.clpool.cli.settings.Parser.Value;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * The settings that the shim would read, with this command's flags on top. Immutable. A fault is a
 * {@link UserException}.
 */
public final class Settings {
  private final Sources sources;
  private final Map<Setting, Value> flags;

  private Settings(Sources sources, Map<Setting, Value> flags) {
    this.sources = sources;
    this.flags = flags;
  }

  /** Reads this process's environment, the user's file and the system's. */
  public static Settings load() {
    return new Settings(Parser.readSources(), Map.of());
  }

  /** Nothing is set. */
  public static Settings none() {
    return new Settings(new Sources(Map.of(), ""), Map.of());
  }

  /** These settings with a flag, such as "--broker", on top. A null value changes nothing. */
  public Settings withFlag(Setting setting, String flag, @Nullable String value) {
    if (value == null) {
      return this;
    }
    Map<Setting, Value> changed = new HashMap<>(flags);
    try {
      changed.put(setting, Parser.check(setting, value, flag));
    } catch (UserException e) {
      throw new UserException(flag + ": " + e.getMessage());
    }
    return new Settings(sources, changed);
  }

  /** The checked text; a choice is in lower case. */
  public Optional<String> text(Setting setting) {
    return find(setting).map(value -> Parser.utf8(value.bytes()));
  }

  /** The value for people to read. A token is hidden. */
  public Optional<String> shown(Setting setting) {
    return text(setting).map(text -> setting.equals(Setting.TOKEN) ? "..." : text);
  }

  /** Where the value came from: the flag, "environment" or "FILE:LINE". */
  public Optional<String> origin(Setting setting) {
    return find(setting).map(Value::origin);
  }

  /** Whether a switch is set and on. */
  public boolean isOn(Setting setting) {
    return number(setting).orElse(0) != 0;
  }

  /** A size in bytes, or a number of devices, where zero is all. */
  public OptionalLong number(Setting setting) {
    return find(setting).stream().mapToLong(Value::number).findFirst();
  }

  public Optional<Duration> duration(Setting setting) {
    return find(setting).map(value -> Duration.ofNanos(value.number()));
  }

  public Optional<Path> path(Setting setting) {
    return find(setting).map(value -> Path.of(Parser.local(value.bytes())));
  }

  /** Each broker as "host:port", "[ipv6]:port" or "unix:path". Empty if none is set. */
  public List<String> brokers() {
    Optional<Value> list = find(Setting.BROKER);
    if (list.isEmpty() && !sources.unreadable().isEmpty()) {
      throw new UserException(sources.unreadable());
    }
    return list.map(Values::brokers).orElse(List.of());
  }

  /** The devices that they ask for. */
  public DeviceRequest.Builder deviceRequest() {
    return DeviceRequest.newBuilder()
        .setCount((int) number(Setting.DEVICES).orElse(0))
        .setExclusive(isOn(Setting.EXCLUSIVE))
        .setType(text(Setting.DEVICE_TYPE).orElse(""))
        .setVendor(text(Setting.DEVICE_VENDOR).orElse(""))
        .setName(text(Setting.DEVICE_NAME).orElse(""))
        .setNode(text(Setting.NODE).orElse(""))
        .setLabel(text(Setting.LABEL).orElse(""))
        .setMinMemoryBytes(number(Setting.MIN_MEMORY).orElse(0));
  }

  /** The token itself or the one in the token file, whichever the stronger source names. */
  public Optional<String> token() {
    return find(Setting.TOKEN_FILE)
        .map(file -> Parser.readToken(file.bytes()))
        .or(() -> text(Setting.TOKEN));
  }

  /** Puts the flags into a child's environment, so that its shim sees these same settings. */
  public void exportFlags(Map<String, String> environment) {
    flags.forEach((setting, value) -> environment.put(setting.key(), Parser.local(value.bytes())));
    if (flags.containsKey(Setting.TOKEN_FILE)) {
      environment.remove(Setting.TOKEN.key());
    }
  }

  private Optional<Value> find(Setting setting) {
    if (setting.equals(Setting.TOKEN) && flags.containsKey(Setting.TOKEN_FILE)) {
      return Optional.empty();
    }
    return Optional.ofNullable(flags.getOrDefault(setting, sources.values().get(setting.key())));
  }
}
