package org.clpool.system.api;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.clpool.system.fixture.Lab;
import org.clpool.system.fixture.Server;

/** The driver in src/test/c/drivers/strict_card. */
public final class StrictCard {
  private StrictCard() {}

  public static Path library(Lab lab) {
    return Programs.get(lab, "libstrict_card.so");
  }

  /** Makes it an agent's only driver. */
  public static Server in(Lab lab, Server agent) {
    return agent.env("OCL_ICD_VENDORS", library(lab));
  }

  /** The same, and each card runs one kernel at a time for all workers, which share its memory. */
  public static Server withOneEngine(Lab lab, Server agent) throws IOException {
    Path shared = lab.newDirectory("card");
    Path engine = Files.createFile(shared.resolve("engine"));
    Files.setPosixFilePermissions(engine, PosixFilePermissions.fromString("rw-rw-rw-"));
    Path profile = Files.writeString(shared.resolveSibling("card.profile"), "write " + shared);
    return in(lab, agent)
        .env("POCL_STRICT_ENGINE", engine)
        .env("POCL_MAX_PTHREAD_COUNT", 1)
        .args("--sandbox-profile", profile);
  }
}
