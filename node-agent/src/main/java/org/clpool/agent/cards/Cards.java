package org.clpool.agent.cards;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.clpool.proto.Answers;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.PciAddress;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.UserException;

/**
 * Which device files belong to each of a node's exported devices. Files that all cards of a driver
 * share, such as /dev/nvidiactl and /dev/kfd, belong to none, and stay open to every worker.
 */
public final class Cards {
  private static final int CL_DEVICE_VENDOR_ID = 0x1001;
  private static final int CL_DEVICE_TYPE_CPU = 2;
  private static final int CL_DEVICE_TYPE_GPU = 4;
  private static final int NVIDIA_MAJOR = 195;
  private static final int DRM_MAJOR = 226;

  private final Path root;
  private final List<Gpu> gpus;
  private final Map<Path, Path> kernelNames = new HashMap<>();
  private final Map<Integer, Set<Path>> files = new HashMap<>();
  private final List<String> warnings = new ArrayList<>();

  /**
   * @param root where /dev, /proc and /sys are
   * @param all the host's devices, exported or not
   */
  public Cards(Path root, List<ProbedDevice> all, List<ProbedDevice> exported) {
    this.root = root;
    this.gpus = Gpus.scan(root);
    present(root).forEach(file -> kernelNames.put(file, kernelName(file)));
    List<Gpu> unclaimed = new ArrayList<>(gpus);
    all.forEach(device -> unclaimed.removeAll(atAddressOf(device, gpus)));
    // Those of a GPU that is not on the PCI bus, or all where sysfs is hidden.
    Set<Path> unplaced = new HashSet<>(kernelNames.keySet());
    unplaced.removeAll(filesOfGpus(gpus));

    for (ProbedDevice device : exported) {
      if (isProcessor(device.getDescription())) {
        continue;
      }
      List<Gpu> candidates = atAddressOf(device, gpus);
      if (candidates.isEmpty()) {
        candidates = unclaimed.stream().filter(gpu -> isOfVendor(gpu, device)).toList();
      }
      Set<Path> own = candidates.isEmpty() ? unplaced : filesOfGpus(candidates);
      if (candidates.stream()
          .anyMatch(gpu -> gpu.driver().equals("nvidia") && gpu.nvidia() == null)) {
        // /proc/driver/nvidia is hidden, as in a container, which then has only its own cards.
        unplaced.stream()
            .filter(file -> !file.startsWith(root.resolve("dev/dri")))
            .forEach(own::add);
      }
      files.put(device.getIndex(), own);
      if (candidates.size() > 1) {
        warnings.add(
            "the driver does not say which of the cards %s is device %d, so its workers may open"
                    .formatted(candidates.stream().map(Gpu::pci).toList(), device.getIndex())
                + " them all; use a driver with cl_khr_pci_bus_info");
      }
    }
  }

  /** Every device file that exists now and leads to one card. */
  public static Set<Path> present(Path root) {
    Set<Path> found = new TreeSet<>();
    addEntries(root.resolve("dev"), "nvidia\\d+", found);
    addEntries(root.resolve("dev/dri"), "(card|renderD)\\d+", found);
    return found;
  }

  /** The files of those of the devices that are exported. */
  public Set<Path> filesOf(Collection<Integer> devices) {
    Set<Path> found = new HashSet<>();
    devices.forEach(device -> found.addAll(files.getOrDefault(device, Set.of())));
    return found;
  }

  public Set<Path> exportedFiles() {
    return filesOf(files.keySet());
  }

  /** Whether ROCm's kernel driver runs more than one card here. */
  public boolean hasSeveralForRocm() {
    return Files.exists(root.resolve("dev/kfd"))
        && gpus.stream().filter(gpu -> gpu.driver().equals("amdgpu")).count() > 1;
  }

  public List<String> warnings() {
    return warnings;
  }

  private Set<Path> filesOfGpus(List<Gpu> owners) {
    Set<Path> named = new HashSet<>();
    owners.forEach(gpu -> gpu.files().forEach(file -> named.add(root.resolve(file.substring(1)))));
    Set<Path> found = new HashSet<>(named);
    found.removeAll(kernelNames.keySet());
    kernelNames.forEach(
        (file, kernelName) -> {
          if (named.contains(kernelName)) {
            found.add(file);
          }
        });
    return found;
  }

  /** A container may have been given a card's file under another number. */
  private Path kernelName(Path file) {
    long number;
    try {
      number = (Long) Files.getAttribute(file, "unix:rdev");
    } catch (IOException gone) {
      return file;
    }
    long major = (number >> 8) & 0xfff;
    long minor = (number & 0xff) | ((number >> 12) & 0xfff00);
    if (major == DRM_MAJOR) {
      return file.resolveSibling(
          String.valueOf(file.getFileName()).replaceFirst("\\d+", "" + minor));
    }
    return major == NVIDIA_MAJOR ? root.resolve("dev/nvidia" + minor) : file;
  }

  private static List<Gpu> atAddressOf(ProbedDevice device, List<Gpu> gpus) {
    PciAddress pci = PciAddress.of(device.getDescription()).orElse(null);
    return gpus.stream().filter(gpu -> pci != null && pci.canMean(gpu.pci())).toList();
  }

  private boolean isOfVendor(Gpu gpu, ProbedDevice device) {
    long vendor = Answers.number(device.getDescription(), CL_DEVICE_VENDOR_ID);
    Path file = root.resolve("sys/bus/pci/devices/" + gpu.pci() + "/vendor");
    try {
      return Files.readString(file, ISO_8859_1).strip().equals("0x%04x".formatted(vendor));
    } catch (IOException hidden) {
      return false;
    }
  }

  private static boolean isProcessor(DeviceDescription description) {
    long type = Answers.number(description, Answers.TYPE);
    return (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
  }

  private static void addEntries(Path directory, String names, Set<Path> found) {
    if (!Files.isDirectory(directory)) {
      return;
    }
    try (Stream<Path> entries = Files.list(directory)) {
      entries.filter(file -> String.valueOf(file.getFileName()).matches(names)).forEach(found::add);
    } catch (IOException e) {
      throw UserException.of("cannot list " + directory, e);
    }
  }
}
