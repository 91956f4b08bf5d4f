package org.clpool.system.api;

import java.nio.file.Path;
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
}
