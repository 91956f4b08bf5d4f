package org.clpool.cli.topology;

import java.util.ArrayList;
import java.util.List;
import org.clpool.agent.cards.Gpu;
import org.clpool.proto.Answers;
import org.clpool.proto.PciAddress;
import org.clpool.proto.ProbedDevice;
import org.jspecify.annotations.Nullable;

/** Matches OpenCL devices with GPUs by PCI address, and never by order. */
final class Topology {

  /**
   * An OpenCL device, a GPU, or both.
   *
   * @param index the device's number on its node, as an agent gives it
   */
  record Row(
      @Nullable Integer index,
      @Nullable String name,
      @Nullable String platform,
      @Nullable String pci,
      @Nullable String nvidia,
      @Nullable String card,
      @Nullable String render) {}

  private Topology() {}

  /** A row for each OpenCL device, then one for each GPU that no device accounts for. */
  static List<Row> of(List<ProbedDevice> devices, List<Gpu> gpus) {
    List<Row> rows = new ArrayList<>();
    List<Gpu> unclaimed = new ArrayList<>(gpus);
    for (ProbedDevice device : devices) {
      PciAddress pci = PciAddress.of(device.getDescription()).orElse(null);
      List<Gpu> matches =
          gpus.stream().filter(gpu -> pci != null && pci.canMean(gpu.pci())).toList();
      if (matches.size() == 1) {
        unclaimed.remove(matches.get(0));
        rows.add(row(device, matches.get(0)));
      } else {
        String place = pci == null ? null : pci.toString();
        rows.add(
            new Row(
                device.getIndex(), nameOf(device), device.getPlatform(), place, null, null, null));
      }
    }
    unclaimed.forEach(gpu -> rows.add(row(null, gpu)));
    return rows;
  }

  private static Row row(@Nullable ProbedDevice device, Gpu gpu) {
    return new Row(
        device == null ? null : device.getIndex(),
        device == null ? null : nameOf(device),
        device == null ? null : device.getPlatform(),
        gpu.pci().toString(),
        gpu.nvidia(),
        gpu.card(),
        gpu.render());
  }

  private static String nameOf(ProbedDevice device) {
    return Answers.text(device.getDescription(), Answers.NAME);
  }
}
