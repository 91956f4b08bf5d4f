package org.clpool.cli.terminal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Whether a person reads a stream. System.console() cannot tell of one stream alone. */
public final class Terminal {
  private Terminal() {}

  public static boolean showsOutput() {
    return shows(1);
  }

  static boolean showsErrors() {
    return shows(2);
  }

  private static boolean shows(int descriptor) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
          .toString()
          .matches("/dev/(pts/|tty|console).*");
    } catch (IOException e) {
      return false;
    }
  }
}
