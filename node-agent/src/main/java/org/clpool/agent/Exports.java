package org.clpool.agent;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.clpool.proto.Answers;
import org.clpool.proto.Preparation;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;

/** Picks the devices that a node offers to the pool. */
final class Exports {
  private static final Map<String, Integer> TYPE_BITS =
      Map.of("cpu", 2, "gpu", 4, "accelerator", 8);

  private Exports() {}

  /** The devices that match any choice, or all for no choice. Each choice must match one. */
  static List<ProbedDevice> choose(List<ProbedDevice> devices, List<String> choices) {
    if (devices.isEmpty()) {
      throw new UserException(
          "this host has no OpenCL device. Install a driver: your GPU's (on Debian"
              + " nvidia-opencl-icd, mesa-opencl-icd or intel-opencl-icd), or pocl-opencl-icd for"
              + " the CPU, with the loader ocl-icd-libopencl1. If `clinfo -l` does list a device,"
              + " its driver needs more than the sandbox allows: see `clpool agent --help`"
              + " (--sandbox-profile)");
    }
    for (String choice : choices) {
      if (devices.stream().noneMatch(device -> matches(device, choice))) {
        throw new UserException(
            "--export '" + choice + "' matches no device. This host has " + describe(devices));
      }
    }
    return devices.stream()
        .filter(device -> choices.isEmpty() || choices.stream().anyMatch(c -> matches(device, c)))
        .toList();
  }

  /** The ids of the devices that are the host's own cores. */
  static Set<String> processors(List<ProbedDevice> devices) {
    return devices.stream()
        .filter(device -> matches(device, "cpu") && !matches(device, "gpu"))
        .map(ProbedDevice::getId)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  /** Lets a worker warm up on the first processor. A context on a card would take its memory. */
  static Preparation.Builder practiceAmong(List<ProbedDevice> exported) {
    return Preparation.newBuilder()
        .setPractice(processors(exported).stream().findFirst().orElse(""));
  }

  static String describe(List<ProbedDevice> devices) {
    return devices.stream()
        .map(
            d ->
                d.getIndex()
                    + ": "
                    + Answers.text(d.getDescription(), Answers.NAME)
                    + " ("
                    + d.getPlatform()
                    + ")")
        .map(Text::harmless)
        .collect(Collectors.joining(", "));
  }

  private static boolean matches(ProbedDevice device, String written) {
    String choice = written.strip().toLowerCase(Locale.ROOT);
    if (choice.matches("[0-9]*")) {
      return choice.equals(Integer.toString(device.getIndex()));
    }
    Integer bit = TYPE_BITS.get(choice);
    if (bit != null) {
      return (Answers.number(device.getDescription(), Answers.TYPE) & bit) != 0;
    }
    return List.of(
            Answers.text(device.getDescription(), Answers.NAME),
            Answers.text(device.getDescription(), Answers.VENDOR),
            device.getPlatform())
        .stream()
        .anyMatch(name -> name.toLowerCase(Locale.ROOT).contains(choice));
  }
}
