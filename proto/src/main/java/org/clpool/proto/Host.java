package org.clpool.proto;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What this machine is called. Asks the kernel, as a resolver can take seconds. */
public final class Host {
  private Host() {}

  public static String name() {
    return read("/proc/sys/kernel/hostname", "localhost");
  }

  /** The same in every container of one running kernel. Empty if unknown. */
  public static String bootId() {
    return read("/proc/sys/kernel/random/boot_id", "");
  }

  private static String read(String file, String otherwise) {
    try {
      return Files.readString(Path.of(file)).strip();
    } catch (IOException e) {
      return otherwise;
    }
  }
}
