package org.clpool.cli.settings;

import java.util.List;
import java.util.Optional;

/**
 * A setting's name. The shim's settings/table.h defines them all; here are those that Java uses.
 *
 * @param key the name in the environment and in files
 */
public record Setting(String key) {
  public static final Setting BROKER = new Setting("CLPOOL_BROKER");
  public static final Setting TOKEN = new Setting("CLPOOL_TOKEN");
  public static final Setting TOKEN_FILE = new Setting("CLPOOL_TOKEN_FILE");
  public static final Setting DEVICES = new Setting("CLPOOL_DEVICES");
  public static final Setting EXCLUSIVE = new Setting("CLPOOL_EXCLUSIVE");
  public static final Setting WAIT = new Setting("CLPOOL_WAIT");
  public static final Setting DEVICE_TYPE = new Setting("CLPOOL_DEVICE_TYPE");
  public static final Setting DEVICE_VENDOR = new Setting("CLPOOL_DEVICE_VENDOR");
  public static final Setting DEVICE_NAME = new Setting("CLPOOL_DEVICE_NAME");
  public static final Setting NODE = new Setting("CLPOOL_NODE");
  public static final Setting LABEL = new Setting("CLPOOL_LABEL");
  public static final Setting MIN_MEMORY = new Setting("CLPOOL_MIN_MEMORY");
  public static final Setting PER_RANK = new Setting("CLPOOL_PER_RANK");
  public static final Setting FUSE = new Setting("CLPOOL_FUSE");
  public static final Setting TRANSPORT = new Setting("CLPOOL_TRANSPORT");
  public static final Setting TLS = new Setting("CLPOOL_TLS");
  public static final Setting CACHE_SIZE = new Setting("CLPOOL_CACHE_SIZE");
  public static final Setting LOG = new Setting("CLPOOL_LOG");
  public static final Setting TRACE = new Setting("CLPOOL_TRACE");
  public static final Setting JOB = new Setting("CLPOOL_JOB");
  public static final Setting LEASE_FILE = new Setting("CLPOOL_LEASE_FILE");
  public static final Setting SHIM = new Setting("CLPOOL_SHIM");
  public static final Setting SLICING = new Setting("CLPOOL_SLICING");
  public static final Setting SWAPPING = new Setting("CLPOOL_SWAPPING");
  public static final Setting PAYLOAD_PATH = new Setting("CLPOOL_PAYLOAD_PATH");

  /** Every setting, in the table's order. */
  public static List<Setting> values() {
    return Parser.keys().stream().map(Setting::new).toList();
  }

  /** The setting of this name, in any letter case. */
  public static Optional<Setting> named(String key) {
    return values().stream().filter(setting -> setting.key.equalsIgnoreCase(key)).findFirst();
  }
}
