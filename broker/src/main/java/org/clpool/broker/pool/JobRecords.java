package org.clpool.broker.pool;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.clpool.proto.StoredJob;
import org.jspecify.annotations.Nullable;

/** Makes jobs from their records. */
final class JobRecords {
  private JobRecords() {}

  /** The job, with those of its devices that the catalogue has. Null if there are none. */
  static @Nullable Job read(StoredJob stored, Catalogue catalogue) {
    Map<Device, Integer> numbers = new LinkedHashMap<>();
    Map<Integer, Device> slots = find(stored.getDevicesList(), catalogue, numbers);
    Map<Integer, Device> lent = find(stored.getLentDevicesList(), catalogue, new LinkedHashMap<>());
    if ((slots.isEmpty() && lent.isEmpty()) || stored.getTokenIdsCount() == 0) {
      return null;
    }
    Map<Device, Integer> former = new LinkedHashMap<>();
    find(stored.getFormerDevicesList(), catalogue, former);
    // Another job may have got it while this one had lapsed.
    former.keySet().removeIf(device -> !device.admits(stored.getExclusive()));
    numbers.putAll(former);
    Job job = new Job(stored, slots, numbers);
    job.lent.putAll(lent);
    StoredJob.Move move = stored.getMove();
    Map<Integer, Device> from = find(move.getFromList(), catalogue, new LinkedHashMap<>());
    from.entrySet().removeIf(e -> !slots.containsKey(e.getKey()) || !job.holds(e.getValue()));
    if (!from.isEmpty()) {
      Map<Integer, Device> to = new TreeMap<>(slots);
      to.keySet().retainAll(from.keySet());
      job.move = new Move(job, move.getCause(), from, to, move.getStartedMs());
    }
    return job;
  }

  /** The devices by slot. Their numbers are added to {@code numbers}. */
  private static Map<Integer, Device> find(
      List<StoredJob.Device> list, Catalogue catalogue, Map<Device, Integer> numbers) {
    Map<Integer, Device> slots = new TreeMap<>();
    for (int i = 0; i < list.size(); i++) {
      StoredJob.Device named = list.get(i);
      Node node = catalogue.find(named.getNode());
      Device device = node == null ? null : node.find(named);
      if (device != null) {
        slots.put(named.hasSlot() ? named.getSlot() : i, device);
        numbers.put(device, named.getIndex());
      }
    }
    return slots;
  }
}
