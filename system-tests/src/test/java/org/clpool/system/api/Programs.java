package org.clpool.system.api;

import java.nio.file.Path;
import java.time.Duration;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Project;

/** The C programs of system-tests/Makefile. */
public final class Programs {
  private Programs() {}

  /** Builds the program, unless it is up to date. */
  public static Path get(Lab lab, String name) {
    Path module = Project.root().resolve("system-tests");
    String target = "target/programs/" + name;
    lab.command("flock", module.resolve("Makefile"), "make", "-s", "-j2", "-C", module, target)
        .timeout(Duration.ofMinutes(10))
        .run()
        .succeeded();
    return module.resolve(target);
  }
}
