package org.clpool.cli.topology;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Builds the parts of /sys, /proc and /dev that describe GPUs, laid out as Linux does. */
public final class FakeHost {
  private FakeHost() {}

  /** Three NVIDIA cards whose PCI, minor, card and render orders all differ, and other devices. */
  public static Path mixed(Path root) throws IOException {
    device(root, "0000:00:1f.0", "lpc_ich");
    device(root, "0000:02:00.0", "ast", "card0");
    device(root, "0000:03:00.0", "amdgpu", "card10", "renderD131");
    nvidia(root, "0000:1a:00.0", 2, "card2", "renderD128", "controlD66");
    nvidia(root, "0000:b3:00.0", 0, "card3", "renderD130");
    nvidia(root, "0001:1a:00.0", 1, "card1", "renderD129");
    nvidia(root, "10000:01:00.0", 3);
    return root;
  }

  static Path device(Path root, String address, String driver, String... nodes) throws IOException {
    Path device = Files.createDirectories(root.resolve("sys/devices/pci0000:00/" + address));
    Path bus = Files.createDirectories(root.resolve("sys/bus/pci/devices"));
    Files.createSymbolicLink(bus.resolve(address), bus.relativize(device));
    Files.createSymbolicLink(device.resolve("driver"), Path.of("../bus/pci/drivers", driver));
    for (String node : nodes) {
      Files.createDirectories(device.resolve("drm").resolve(node));
      Files.createFile(Files.createDirectories(root.resolve("dev/dri")).resolve(node));
    }
    return device;
  }

  private static void nvidia(Path root, String address, int minor, String... nodes)
      throws IOException {
    device(root, address, "nvidia", nodes);
    Path directory = Files.createDirectories(root.resolve("proc/driver/nvidia/gpus/" + address));
    Files.writeString(
        directory.resolve("information"),
        "Model: \t\t A GPU\nBus Location: \t %s\nDevice Minor: \t %d\nGPU Excluded:\t No\n"
            .formatted(address, minor));
  }
}
