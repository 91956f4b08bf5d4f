package org.clpool.agent.sandbox;

import java.nio.file.Path;
import java.util.Locale;

/** What a worker may do with an absolute path and all beneath it. */
public record Grant(Access access, Path path) {
  /** As in the launcher's plan.h. */
  public enum Access {
    LIST,
    READ,
    DEVICE,
    WRITE,
    OWN;

    String option() {
      return "--" + name().toLowerCase(Locale.ROOT);
    }
  }

  public static Grant read(Path path) {
    return new Grant(Access.READ, path);
  }

  /** A directory that the launcher makes if need be, and gives to the worker's user. */
  public static Grant own(Path path) {
    return new Grant(Access.OWN, path);
  }
}
