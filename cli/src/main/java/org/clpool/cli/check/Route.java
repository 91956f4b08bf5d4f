package org.clpool.cli.check;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.clpool.cli.local.LoaderSettings;
import org.clpool.cli.settings.Setting;

/** One way from a program to the devices: directly, or through the pool on one transport. */
record Route(String name, boolean pooled, Map<String, String> environment, Path scratch) {
  /** Tells the programs which device to take. */
  private static final String DEVICE = "CHECK_DEVICE";

  /** Longer than a behaviour case gives itself. */
  private static final int PATIENCE_SECONDS = 150;

  static Route direct(Path scratch) {
    Map<String, String> environment = LoaderSettings.outsideJobs(System.getenv());
    // With no broker in reach, a registered shim offers no device and starts no job.
    environment.put(Setting.BROKER.key(), "unix:/dev/null");
    environment.put(Setting.WAIT.key(), "0");
    environment.put(Setting.LOG.key(), "off");
    environment.remove(Setting.JOB.key());
    environment.remove(Setting.LEASE_FILE.key());
    return new Route("direct", false, environment, scratch);
  }

  static Route pooled(String transport, Map<String, String> ofJob, Path scratch) {
    Map<String, String> environment = new HashMap<>(ofJob);
    // What a step reads must come from the device.
    environment.put(Setting.CACHE_SIZE.key(), "0");
    environment.put(Setting.TRANSPORT.key(), transport);
    environment.put(Setting.TLS.key(), "auto");
    environment.put(Setting.FUSE.key(), "0");
    environment.put(Setting.PER_RANK.key(), "0");
    // So that a refused call says why.
    environment.put(Setting.LOG.key(), "info");
    return new Route("pool " + transport, true, environment, scratch);
  }

  /** The same, for programs that are to see only this device. */
  Route to(Device device) {
    Map<String, String> narrowed = new HashMap<>(environment);
    narrowed.put(DEVICE, device.id());
    return new Route(name, pooled, narrowed, scratch);
  }

  /** Starts the installation's program clpool-NAME. */
  Child start(String program, List<String> arguments) {
    Map<String, String> own = new HashMap<>(environment);
    own.put("TMPDIR", scratch.toString());
    return new Child(program, arguments, own, PATIENCE_SECONDS);
  }

  Outcome run(String program, String... arguments) {
    try (Child child = start(program, List.of(arguments))) {
      return child.outcome();
    }
  }
}
