package org.clpool.cli.doctor;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.clpool.agent.sandbox.Installation;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.clpool.proto.Text;

/** Runs a small job as a program would: through the loader, the shim, an agent and a worker. */
final class TransportCheck {
  private static final String TOPIC = "transport";

  /** Each node that is tried starts a worker, so a large pool is only sampled. */
  private static final int MAX_TRIALS = 8;

  private TransportCheck() {}

  static void run(Report report, Settings settings, Map<String, String> callers) {
    Path shim = settings.path(Setting.SHIM).orElse(Installation.nativeFile("libclpool_icd.so"));
    if (!Files.isReadable(shim)) {
      report.fail(TOPIC, "cannot read " + shim + "; install clpool-client, or mend CLPOOL_SHIM");
      return;
    }
    Probe probe = Probe.run(environment(settings, shim, callers), MAX_TRIALS);
    // The shim's own words, from net/dial.c, net/lease.c and session/connection.c.
    probe.after("clpool: reached ").forEach(route -> report.ok(TOPIC, "reached " + route));
    List<String> causes =
        probe.after("clpool: ").stream()
            .filter(line -> line.contains("no devices: ") || line.contains("cannot use node "))
            .distinct()
            .toList();
    causes.forEach(cause -> report.fail(TOPIC, cause));

    int passed = probe.after("passed").size();
    int listed = probe.after("device ").size();
    if (passed > 0) {
      report.ok(TOPIC, "data came back from " + passed + " of " + Text.count(listed, "device"));
    }
    if (causes.isEmpty() && (passed == 0 || passed < Math.min(listed, MAX_TRIALS))) {
      String what =
          probe.after("failed ").stream()
              .findFirst()
              .orElse("the trial failed, as " + probe.ending());
      report.fail(TOPIC, what + "; run a program with CLPOOL_LOG=debug, and see the agent's log");
    }
  }

  /** The caller's settings, but for those that would hold up other jobs or touch its files. */
  private static Map<String, String> environment(
      Settings settings, Path shim, Map<String, String> callers) {
    Map<String, String> environment = new HashMap<>(callers);
    settings.exportFlags(environment);
    environment.putAll(
        Map.of(
            "OCL_ICD_VENDORS", shim.toAbsolutePath().toString(),
            "OCL_ICD_FILENAMES", shim.toAbsolutePath().toString(),
            "CLPOOL_LOG", "debug",
            "CLPOOL_EXCLUSIVE", "0",
            "CLPOOL_WAIT", "0",
            "CLPOOL_FUSE", "0"));
    if (settings.text(Setting.TRACE).isPresent()) {
      environment.put(Setting.TRACE.key(), "/dev/null");
    }
    return environment;
  }
}
