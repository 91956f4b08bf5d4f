package org.clpool.cli.settings;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Every setting. The shim's settings/table.h and docs/settings.md hold the same list. */
public enum Setting {
  BROKER(Kind.ADDRESSES),
  TOKEN(Kind.TOKEN),
  TOKEN_FILE(Kind.PATH),
  DEVICES(Kind.COUNT),
  EXCLUSIVE(Kind.SWITCH),
  WAIT(Kind.DURATION),
  PARK_TIMEOUT(Kind.DURATION),
  DEVICE_TYPE(Kind.TEXT),
  DEVICE_VENDOR(Kind.TEXT),
  DEVICE_NAME(Kind.TEXT),
  NODE(Kind.TEXT),
  LABEL(Kind.TEXT),
  MIN_MEMORY(Kind.SIZE),
  PER_RANK(Kind.SWITCH),
  FUSE(Kind.SWITCH),
  FUSE_SPLIT(Kind.CHOICE, "auto|always"),
  PLATFORM_NAME(Kind.TEXT),
  TRANSPORT(Kind.CHOICE, "auto|tcp|shm"),
  TLS(Kind.CHOICE, "auto|always"),
  SPIN(Kind.DURATION),
  LOG(Kind.CHOICE, "off|error|info|debug"),
  TRACE(Kind.PATH),
  JOB(Kind.TEXT),
  LEASE_FILE(Kind.PATH),
  SHIM(Kind.PATH),
  PAYLOAD_PATH(Kind.CHOICE, "auto|mapped|ring");

  enum Kind {
    TEXT,
    PATH,
    ADDRESSES,
    TOKEN,
    CHOICE,
    SWITCH,
    COUNT,
    SIZE,
    DURATION
  }

  private final Kind kind;
  private final String choices;

  Setting(Kind kind) {
    this(kind, "");
  }

  Setting(Kind kind, String choices) {
    this.kind = kind;
    this.choices = choices;
  }

  /** The name in the environment and in files. */
  public String key() {
    return "CLPOOL_" + name();
  }

  /** The setting of this name, in any letter case. */
  public static Optional<Setting> named(String key) {
    String wanted = Text.lower(key);
    return Arrays.stream(values()).filter(s -> Text.lower(s.key()).equals(wanted)).findFirst();
  }

  Kind kind() {
    return kind;
  }

  List<String> choices() {
    return List.of(choices.split("\\|", -1));
  }
}
