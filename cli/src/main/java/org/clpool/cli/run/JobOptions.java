package org.clpool.cli.run;

import java.util.stream.Stream;
import org.clpool.cli.settings.Setting;
import org.clpool.cli.settings.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that choose a job's devices. Each stands for a setting. */
final class JobOptions {
  @Option(
      names = "--devices",
      paramLabel = "N",
      description = "Take the best N devices (default: all that can be had, least loaded first).")
  private @Nullable String devices;

  @Option(names = "--exclusive", description = "Share the devices with no other job.")
  private boolean exclusive;

  @Option(
      names = "--wait",
      paramLabel = "DURATION",
      description = "Wait this long for the pool and busy devices, as in 30s or 5m (default: 0).")
  private @Nullable String wait;

  @Option(
      names = "--device-type",
      paramLabel = "TYPE",
      description = "Only gpu, cpu, accelerator or custom devices. Commas separate choices.")
  private @Nullable String type;

  @Option(
      names = "--device-vendor",
      paramLabel = "TEXT",
      description = "Only devices with this in their vendor's name.")
  private @Nullable String vendor;

  @Option(
      names = "--device-name",
      paramLabel = "TEXT",
      description = "Only devices with this in their name.")
  private @Nullable String name;

  @Option(
      names = "--node",
      paramLabel = "NAME",
      description = "Only devices on these nodes. A name may end in *.")
  private @Nullable String node;

  @Option(
      names = "--label",
      paramLabel = "KEY[=VALUE]",
      description = "Only devices on nodes that have all these labels.")
  private @Nullable String label;

  @Option(
      names = "--min-memory",
      paramLabel = "SIZE",
      description = "Only devices where the job can get this much memory, as in 8G.")
  private @Nullable String minMemory;

  boolean isGiven() {
    return exclusive
        || Stream.of(devices, wait, type, vendor, name, node, label, minMemory)
            .anyMatch(flag -> flag != null);
  }

  Settings over(Settings settings) {
    return settings
        .withFlag(Setting.DEVICES, "--devices", devices)
        .withFlag(Setting.EXCLUSIVE, "--exclusive", exclusive ? "1" : null)
        .withFlag(Setting.WAIT, "--wait", wait)
        .withFlag(Setting.DEVICE_TYPE, "--device-type", type)
        .withFlag(Setting.DEVICE_VENDOR, "--device-vendor", vendor)
        .withFlag(Setting.DEVICE_NAME, "--device-name", name)
        .withFlag(Setting.NODE, "--node", node)
        .withFlag(Setting.LABEL, "--label", label)
        .withFlag(Setting.MIN_MEMORY, "--min-memory", minMemory);
  }
}
