package org.clpool.cli.check;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.clpool.agent.sandbox.TemporaryDirectory;
import org.clpool.cli.check.Findings.Difference;
import org.clpool.cli.run.PoolJob;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** `clpool check`. */
@Command(
    name = "check",
    description = {
      "Compare each device of this host directly and through a private pool.",
      "Runs the behaviour cases, a random model, a fault and the benchmark, and prints text for a"
          + " bug report. Each device takes a few minutes. The exit status is 1 if the pool does"
          + " worse than the driver, and 2 if nothing could be compared."
    })
public final class CheckCommand implements Callable<Integer> {
  private static final int WORSE = 1;
  private static final int NOTHING_COMPARED = 2;
  private static final List<String> TRANSPORTS = List.of("shm", "tcp");

  @Spec private @Nullable CommandSpec spec;

  @Option(
      names = "--device-name",
      paramLabel = "TEXT",
      description = "Only devices with this in their name.")
  private String deviceName = "";

  @Option(
      names = "--only",
      paramLabel = "TEXT",
      split = ",",
      description = "Only cases with this in their name, as in images or benchmark.")
  private List<String> only = new ArrayList<>();

  @Override
  public Integer call() {
    Report.printHost(String.join(" ", Objects.requireNonNull(spec).version()));
    try (TemporaryDirectory scratch = TemporaryDirectory.create()) {
      Route direct = Route.direct(scratch.path());
      List<Device> devices;
      Behaviour behaviour;
      try {
        devices = devices(direct);
        behaviour = new Behaviour(direct, this::isWanted);
        if (behaviour.isEmpty() && Trial.OWN_CASES.stream().noneMatch(this::isWanted)) {
          throw new UserException("no case has \"" + String.join(",", only) + "\" in its name");
        }
      } catch (UserException e) {
        System.err.println("clpool: " + Text.harmless(UserException.describe(e)));
        return NOTHING_COMPARED;
      }
      // All of these come first, so that no worker holds a card or disturbs a figure.
      List<Findings> all = new ArrayList<>();
      for (Device device : devices) {
        Trial trial = Trial.run(device, direct, behaviour, this::isWanted);
        all.add(new Findings(device, trial, new ArrayList<>()));
      }
      try {
        if (all.stream().anyMatch(findings -> findings.direct().passed(Trial.START))) {
          PoolJob.runPrivately(
              "clpool-check", (lease, ofJob) -> addPooled(all, behaviour, ofJob, scratch.path()));
        }
      } finally {
        all.forEach(Report::printDevice);
      }
      return conclude(all);
    }
  }

  private boolean isWanted(String name) {
    return only.isEmpty() || only.stream().anyMatch(name::contains);
  }

  private List<Device> devices(Route direct) {
    Outcome listing = direct.run("describe");
    if (!listing.ok()) {
      throw new UserException(
          "cannot list this host's devices: "
              + String.join("; ", listing.output())
              + ". If one driver is broken, set OCL_ICD_VENDORS to another's .icd file");
    }
    List<Device> found = Device.parse(listing.output());
    if (found.isEmpty()) {
      throw new UserException(
          "this host has no OpenCL device. Install the vendor's driver, which puts a file into"
              + " /etc/OpenCL/vendors, and see that this user may open the card (the groups render"
              + " and video)");
    }
    String wanted = deviceName.toLowerCase(Locale.ROOT);
    List<Device> chosen =
        found.stream()
            .filter(device -> device.fact("name").toLowerCase(Locale.ROOT).contains(wanted))
            .toList();
    if (chosen.isEmpty()) {
      throw new UserException(
          "no device has \"%s\" in its name. There are: %s"
              .formatted(
                  deviceName,
                  String.join(", ", found.stream().map(device -> device.fact("name")).toList())));
    }
    return chosen;
  }

  private static int conclude(List<Findings> all) {
    long worse = count(all, Difference.WORSE);
    long uncompared = count(all, Difference.UNCOMPARED);
    long working = all.stream().filter(findings -> findings.direct().passed(Trial.START)).count();
    System.out.println();
    if (working == 0) {
      System.out.println("Nothing was compared, as no device works directly.");
      return NOTHING_COMPARED;
    }
    System.out.println(
        worse > 0
            ? "FAILED: the pool does worse than the driver in " + Text.count(worse, "case") + "."
            : "Passed: the pool does no worse than the driver on "
                + Text.count(working, "device")
                + ".");
    if (uncompared > 0) {
      System.out.println(Text.count(uncompared, "case") + " failed with no direct run to compare.");
    }
    if (worse + uncompared > 0) {
      System.out.println("Please report this text.");
    }
    return worse > 0 ? WORSE : 0;
  }

  private static long count(List<Findings> all, Difference difference) {
    return all.stream().mapToLong(findings -> findings.cases(difference).size()).sum();
  }

  /** Adds the pool's trials. They are one job, so that like devices keep their order. */
  private int addPooled(
      List<Findings> all, Behaviour behaviour, Map<String, String> environment, Path scratch) {
    for (Findings findings : all) {
      if (!findings.direct().passed(Trial.START)) {
        continue;
      }
      for (String transport : TRANSPORTS) {
        Route route = Route.pooled(transport, environment, scratch);
        findings.pooled().add(Trial.run(findings.device(), route, behaviour, this::isWanted));
      }
    }
    return 0;
  }
}
