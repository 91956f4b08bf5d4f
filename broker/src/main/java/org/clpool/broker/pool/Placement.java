package org.clpool.broker.pool;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Chooses devices, and changes nothing. Load counts first, then a GPU or accelerator over a CPU,
 * then few nodes, then the job's own host.
 *
 * <p>Throughout, {@code reserved} holds the devices that earlier, waiting jobs count on, and
 * whether they want them exclusively.
 */
final class Placement {
  private Placement() {}

  /** The devices in the order in which the job is to see them, or none if too few can be had. */
  static List<Device> choose(Demand demand, List<Device> matching, Map<Device, Boolean> reserved) {
    Map<Integer, List<Device>> tiers = new TreeMap<>();
    int open = 0;
    for (Device device : matching) {
      if (isOpen(device, demand.exclusive(), reserved) && demand.hasRoom(device)) {
        tiers.computeIfAbsent(tier(device), tier -> new ArrayList<>()).add(device);
        open++;
      }
    }
    if (open < demand.fewest()) {
      return List.of();
    }
    int count = demand.count() == 0 ? open : demand.count();
    List<Device> chosen = new ArrayList<>();
    for (List<Device> tier : tiers.values()) {
      if (chosen.size() + tier.size() <= count) {
        chosen.addAll(tier);
      } else {
        fillFromFewNodes(chosen, count, tier, demand);
        break;
      }
    }
    chosen.sort(
        Comparator.comparingInt(Placement::tier)
            .thenComparing(device -> !demand.isHome(device.node))
            .thenComparing(device -> device.node.name)
            .thenComparingInt(device -> device.index));
    return chosen;
  }

  /**
   * Keeps for a waiting job the devices that are nearest to free, so that later jobs cannot starve
   * it, and leaves them the rest. A job that needs a node which takes no jobs gets nothing kept.
   */
  static void reserve(Demand demand, List<Device> matching, Map<Device, Boolean> reserved) {
    List<Device> usable = matching.stream().filter(device -> device.node.takesJobs()).toList();
    if (usable.size() >= demand.fewest()) {
      usable.stream()
          .sorted(
              Comparator.<Device, Boolean>comparing(reserved::containsKey)
                  .thenComparingInt(device -> device.admits(demand.exclusive()) ? 0 : device.jobs))
          .limit(demand.fewest())
          .toList()
          .forEach(device -> reserved.merge(device, demand.exclusive(), Boolean::logicalOr));
    }
  }

  static boolean isOpen(Device device, boolean exclusive, Map<Device, Boolean> reserved) {
    Boolean wantedAlone = reserved.get(device);
    return device.node.takesJobs()
        && device.admits(exclusive)
        && (wantedAlone == null || !(wantedAlone || exclusive));
  }

  static int tier(Device device) {
    boolean fast =
        device.facts.type == DeviceType.GPU || device.facts.type == DeviceType.ACCELERATOR;
    return 2 * device.load + (fast ? 0 : 1);
  }

  private static void fillFromFewNodes(
      List<Device> chosen, int count, List<Device> equals, Demand demand) {
    Set<Node> used = new HashSet<>();
    chosen.forEach(device -> used.add(device.node));
    Map<Node, List<Device>> offers = new LinkedHashMap<>();
    for (Device device : equals) {
      offers.computeIfAbsent(device.node, node -> new ArrayList<>()).add(device);
    }
    while (chosen.size() < count) {
      int missing = count - chosen.size();
      Map.Entry<Node, List<Device>> best =
          Collections.min(
              offers.entrySet(),
              Comparator.<Map.Entry<Node, List<Device>>, Boolean>comparing(
                      offer -> !used.contains(offer.getKey()))
                  .thenComparingInt(offer -> Math.max(0, missing - offer.getValue().size()))
                  .thenComparing(offer -> !demand.isHome(offer.getKey()))
                  // The tightest fit leaves whole nodes for jobs that need them.
                  .thenComparingInt(offer -> offer.getValue().size()));
      chosen.addAll(best.getValue().subList(0, Math.min(missing, best.getValue().size())));
      offers.remove(best.getKey());
    }
  }
}
