package org.clpool.cli.doctor;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.clpool.agent.cards.NvidiaFiles;
import org.clpool.agent.sandbox.Installation;
import org.clpool.agent.sandbox.SandboxSupport;
import org.clpool.cli.topology.RenderNodes;
import org.clpool.proto.UserException;

/** What this machine has: a loader, drivers, and the makings of a sandbox. */
public final class HostChecks {
  private static final String NO_LOADER =
      "libOpenCL.so.1 does not load; install an ICD loader (Debian: ocl-icd-libopencl1)";
  private static final String DRIVER_MEND =
      "install the vendor's OpenCL driver (for the CPU on Debian: pocl-opencl-icd) until"
          + " `clinfo -l` lists one";

  private static final String SYSTEM_VENDORS = "/etc/OpenCL/vendors";

  private final Report report;
  private final Map<String, String> environment;
  private boolean hasLoader;
  private boolean hasDevices;

  HostChecks(Report report, Map<String, String> environment) {
    this.report = report;
    this.environment = environment;
  }

  boolean hasLoader() {
    return hasLoader;
  }

  /** A machine that uses a pool needs no device of its own. */
  void run(boolean usesPool) {
    Probe probe = Probe.run(withoutPool(environment), 0);
    hasLoader = probe.hasLoader();
    if (!hasLoader) {
      report.fail("loader", NO_LOADER);
      return;
    }
    checkLoader(probe, usesPool);
    checkDrivers(probe, usesPool);
    new NvidiaFiles(Path.of("/")).problem().ifPresent(problem -> report.fail("drivers", problem));
    for (String problem : RenderNodes.problems(Path.of("/"), environment)) {
      // Outside a job that asked for a GPU, it may be closed to this user on purpose.
      if (environment.containsKey("SLURM_JOB_ID") || environment.containsKey("VGL_DISPLAY")) {
        report.fail("drivers", problem);
      } else {
        report.warn("drivers", problem);
      }
    }
    checkSandbox();
  }

  /** Why a program with this environment finds no device, and the mend. Empty if it finds one. */
  public static Optional<String> lackOfDevices(Map<String, String> environment) {
    Probe probe = Probe.run(withoutPool(environment), 0);
    if (!probe.hasLoader()) {
      return Optional.of(NO_LOADER);
    }
    if (!probe.succeeded()) {
      return Optional.of(brokenDriver(probe));
    }
    return probe.after("device ").isEmpty()
        ? Optional.of("this host has no OpenCL device; " + DRIVER_MEND)
        : Optional.empty();
  }

  private static Map<String, String> withoutPool(Map<String, String> environment) {
    Map<String, String> withoutPool = new HashMap<>(environment);
    // With no broker in reach, a registered shim offers no device and starts no job.
    withoutPool.putAll(Map.of("CLPOOL_BROKER", "unix:/dev/null", "CLPOOL_LOG", "off"));
    withoutPool.putAll(Map.of("CLPOOL_WAIT", "0", "CLPOOL_PLATFORM_NAME", "clpool"));
    withoutPool.remove("CLPOOL_JOB");
    return withoutPool;
  }

  private static String brokenDriver(Probe probe) {
    return "listing the devices failed, as "
        + probe.ending()
        + "; repair that driver, or remove its file from "
        + SYSTEM_VENDORS;
  }

  private void checkLoader(Probe probe, boolean usesPool) {
    if (probe.after("platform ").contains("clpool")) {
      report.ok("loader", "libOpenCL.so.1 loads, and offers the clpool platform");
    } else if (usesPool) {
      report.warn(
          "loader",
          "only programs under `clpool run` see the pool; for all, install clpool-client or write "
              + Installation.nativeFile("libclpool_icd.so")
              + " into "
              + SYSTEM_VENDORS
              + "/clpool.icd");
    } else {
      report.ok("loader", "libOpenCL.so.1 loads");
    }
    Path vendors = Path.of(environment.getOrDefault("OCL_ICD_VENDORS", SYSTEM_VENDORS));
    try (Stream<Path> files =
        Files.isDirectory(vendors) ? Files.list(vendors) : Stream.of(vendors)) {
      files.filter(file -> file.toString().endsWith(".icd")).sorted().forEach(this::checkEntry);
    } catch (IOException e) {
      report.warn("loader", "cannot list " + vendors + ": " + UserException.describe(e));
    }
  }

  /** Loaders pass over a broken entry without a word. */
  private void checkEntry(Path file) {
    try {
      String library = new String(Files.readAllBytes(file), UTF_8).strip();
      if (library.startsWith("/") && !Files.exists(Path.of(library))) {
        report.warn(
            "loader",
            file
                + " names "
                + library
                + ", which is missing; install it again, or remove the file");
      }
    } catch (IOException e) {
      report.warn("loader", "cannot read " + file + ": " + UserException.describe(e));
    }
  }

  private void checkDrivers(Probe probe, boolean usesPool) {
    String platform = "";
    for (String line : probe.lines()) {
      if (line.startsWith("platform ")) {
        platform = line.substring("platform ".length());
      } else if (line.startsWith("device ") && !platform.equals("clpool")) {
        hasDevices = true;
        report.ok("drivers", platform + ": " + line.substring("device ".length()));
      }
    }
    if (!probe.succeeded()) {
      report.fail("drivers", brokenDriver(probe));
    } else if (!hasDevices && usesPool) {
      report.ok(
          "drivers",
          "no local device, and a guest needs none; to run an agent here, " + DRIVER_MEND);
    } else if (!hasDevices) {
      report.fail("drivers", "no local device; to serve one, " + DRIVER_MEND);
    }
  }

  private void checkSandbox() {
    if (!hasDevices) {
      report.skip("sandbox", "no worker can run here");
      return;
    }
    try {
      SandboxSupport support = SandboxSupport.detect();
      List<String> gaps = support.gaps();
      for (String gap : gaps) {
        report.warn(
            "sandbox", support.leaks().contains(gap) ? "an agent will not start: " + gap : gap);
      }
      if (gaps.isEmpty()) {
        report.ok(
            "sandbox",
            "workers get %s%sand seccomp, as user %d"
                .formatted(
                    support.hasView() ? "a root of their own, " : "",
                    support.landlock() > 1
                        ? "Landlock " + support.landlock() + " "
                        : "a PID namespace ",
                    support.uid()));
      }
    } catch (UserException e) {
      report.fail("sandbox", String.valueOf(e.getMessage()));
    }
  }
}
