package org.clpool.cli.doctor;

import java.util.Map;
import java.util.Optional;

/** Whether this host has anything for an agent to serve. */
public final class LocalDevices {
  private LocalDevices() {}

  /** Why a program with this environment finds no device, and the mend. Empty if it finds one. */
  public static Optional<String> lack(Map<String, String> environment) {
    Probe probe = Probe.run(HostChecks.withoutPool(environment), 0);
    if (!probe.hasLoader()) {
      return Optional.of(HostChecks.NO_LOADER);
    }
    if (!probe.succeeded()) {
      return Optional.of(HostChecks.brokenDriver(probe));
    }
    return probe.after("device ").isEmpty()
        ? Optional.of("this host has no OpenCL device; " + HostChecks.DRIVER_MEND)
        : Optional.empty();
  }
}
