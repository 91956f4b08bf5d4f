package org.clpool.agent.cards;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.clpool.proto.PciAddress;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** Finds a host's GPUs in sysfs and procfs. It opens no device and loads no driver. */
public final class Gpus {
  private static final Pattern NVIDIA_MINOR = Pattern.compile("(?m)^Device Minor:\\s*(\\d+)\\s*$");

  private Gpus() {}

  /**
   * The PCI devices that can compute or render, in the order of the bus. That leaves out a server's
   * management console, which has a card but no render node.
   *
   * @param root where /sys and /proc are; the files in the result are named without it
   */
  public static List<Gpu> scan(Path root) {
    Path devices = root.resolve("sys/bus/pci/devices");
    List<Gpu> gpus = new ArrayList<>();
    try {
      for (String name : namesIn(devices)) {
        Optional<PciAddress> pci = PciAddress.parse(name);
        if (pci.isEmpty()) {
          continue;
        }
        Path device = devices.resolve(name);
        List<String> nodes = drmNodes(device);
        Gpu gpu =
            new Gpu(
                pci.get(),
                driver(device),
                nvidiaFile(root.resolve("proc/driver/nvidia/gpus").resolve(name)),
                drmFile(nodes, "card"),
                drmFile(nodes, "renderD"));
        if (gpu.nvidia() != null || gpu.render() != null) {
          gpus.add(gpu);
        }
      }
    } catch (IOException e) {
      throw UserException.of("cannot read the PCI devices in " + devices, e);
    }
    gpus.sort(Comparator.comparing(Gpu::pci));
    return gpus;
  }

  /** A virtual machine's GPU has its nodes one level down, under its virtio device. */
  private static List<String> drmNodes(Path device) throws IOException {
    List<String> nodes = new ArrayList<>(namesIn(device.resolve("drm")));
    for (String child : namesIn(device)) {
      if (child.matches("virtio\\d+")) {
        nodes.addAll(namesIn(device.resolve(child).resolve("drm")));
      }
    }
    return nodes;
  }

  private static @Nullable String drmFile(List<String> nodes, String prefix) {
    return nodes.stream()
        .filter(name -> name.matches(prefix + "\\d+"))
        .findFirst()
        .map(name -> "/dev/dri/" + name)
        .orElse(null);
  }

  private static @Nullable String nvidiaFile(Path directory) throws IOException {
    Path information = directory.resolve("information");
    if (!Files.exists(information)) {
      return null;
    }
    Matcher minor = NVIDIA_MINOR.matcher(Files.readString(information, ISO_8859_1));
    return minor.find() ? "/dev/nvidia" + minor.group(1) : null;
  }

  private static String driver(Path device) throws IOException {
    Path link = device.resolve("driver");
    return Files.isSymbolicLink(link)
        ? String.valueOf(Files.readSymbolicLink(link).getFileName())
        : "";
  }

  private static List<String> namesIn(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).sorted().toList();
    }
  }
}
