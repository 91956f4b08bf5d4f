package org.clpool.worker.engine.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.clpool.proto.DeviceDescription;
import org.clpool.proto.Partition;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.driver.NativeContext;
import org.clpool.worker.driver.NativeDevice;
import org.clpool.worker.driver.NativeQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The driver's sub-devices of one device, which last as long as the process. Only queues are made
 * on them, so they share the device's memory, programs, quota and turns. Any thread may call.
 */
public final class SubDevices {
  private static final Logger LOG = LoggerFactory.getLogger(SubDevices.class);

  private static final int MAX_SUB_DEVICES = 0x1043;
  private static final int PROPERTIES = 0x1044;
  private static final int AFFINITY_DOMAIN = 0x1045;
  private static final int TYPE = 0x1046;
  private static final long EQUALLY = 0x1086;
  private static final long BY_COUNTS = 0x1087;
  private static final long BY_AFFINITY_DOMAIN = 0x1088;
  private static final int INVALID_PARTITION_COUNT = -68;
  private static final int MAX_PARTITIONS = 1024;

  private record Key(NativeDevice parent, List<Long> properties) {}

  private final NativeDevice whole;
  private final Map<Key, List<NativeDevice>> made = new HashMap<>();

  SubDevices(NativeDevice whole) {
    this.whole = whole;
  }

  /** What programs are told of how a device can be divided: only in the standard's three ways. */
  static Map<Integer, byte[]> answers(IntFunction<Optional<byte[]>> driver) {
    List<Long> kinds = kinds(driver.apply(PROPERTIES).orElse(new byte[0]));
    ByteBuffer list = ByteBuffer.allocate(Math.max(1, kinds.size()) * Long.BYTES);
    kinds.forEach(list.order(ByteOrder.LITTLE_ENDIAN)::putLong);
    Map<Integer, byte[]> answers = new TreeMap<>();
    answers.put(PROPERTIES, list.array());
    answers.put(
        MAX_SUB_DEVICES,
        driver
            .apply(MAX_SUB_DEVICES)
            .filter(v -> !kinds.isEmpty())
            .orElse(new byte[Integer.BYTES]));
    answers.put(
        AFFINITY_DOMAIN,
        driver
            .apply(AFFINITY_DOMAIN)
            .filter(v -> kinds.contains(BY_AFFINITY_DOMAIN))
            .orElse(new byte[Long.BYTES]));
    answers.put(TYPE, new byte[Long.BYTES]);
    return answers;
  }

  /** How each of the sub-devices that the last step gives differs from the device. */
  public List<DeviceDescription> describe(List<Partition> steps) {
    NativeDevice parent = find(steps.subList(0, steps.size() - 1));
    List<DeviceDescription> parts = new ArrayList<>();
    for (NativeDevice part : divide(parent, steps.get(steps.size() - 1).getPropertiesList())) {
      Map<Integer, byte[]> answers = answers(Device.answersOf(part));
      answers.put(Cl.DEVICE_MAX_COMPUTE_UNITS, part.info(Cl.DEVICE_MAX_COMPUTE_UNITS).bytes());
      answers.put(TYPE, part.info(TYPE).bytes());
      parts.add(
          DeviceDescription.newBuilder()
              .addAllProperties(Description.asProperties(answers))
              .build());
    }
    return parts;
  }

  /** A queue on the sub-device if it can be had, and else on the whole device. */
  NativeQueue createQueue(NativeContext context, List<Partition> steps, boolean profiling) {
    if (!steps.isEmpty()) {
      try {
        return context.createQueue(find(steps), profiling);
      } catch (ClException e) {
        LOG.debug("A sub-device's queue uses the whole device: {}", e.reason());
      }
    }
    return context.createQueue(profiling);
  }

  private NativeDevice find(List<Partition> steps) {
    NativeDevice found = whole;
    for (Partition step : steps) {
      List<NativeDevice> parts = divide(found, step.getPropertiesList());
      if (Integer.compareUnsigned(step.getIndex(), parts.size()) >= 0) {
        throw new ClException(Cl.INVALID_VALUE, "the node's device has no such sub-device");
      }
      found = parts.get(step.getIndex());
    }
    return found;
  }

  private synchronized List<NativeDevice> divide(NativeDevice parent, List<Long> properties) {
    check(parent, properties);
    Key key = new Key(parent, List.copyOf(properties));
    if (made.size() >= MAX_PARTITIONS && !made.containsKey(key)) {
      throw new ClException(
          Cl.OUT_OF_RESOURCES, "a process may divide a device in " + MAX_PARTITIONS + " ways");
    }
    return made.computeIfAbsent(
        key, unused -> parent.divide(properties.stream().mapToLong(Long::longValue).toArray()));
  }

  /** Drivers trust the list's shape, and some divide by its numbers. */
  private static void check(NativeDevice parent, List<Long> properties) {
    int size = properties.size();
    if (size < 3 || !kinds(parent.info(PROPERTIES).bytes()).contains(properties.get(0))) {
      throw new ClException(Cl.INVALID_VALUE, "the device cannot be divided in this way");
    }
    boolean byCounts = properties.get(0) == BY_COUNTS;
    int end = byCounts ? size - 2 : 2;
    if (properties.subList(end, size).stream().anyMatch(value -> value != 0)) {
      throw new ClException(Cl.INVALID_VALUE, "the partition's properties do not end with a zero");
    }
    List<Long> numbers = properties.subList(1, end);
    if (numbers.isEmpty() || numbers.stream().anyMatch(n -> n <= 0 || n > Integer.MAX_VALUE)) {
      throw new ClException(
          byCounts ? INVALID_PARTITION_COUNT : Cl.INVALID_VALUE,
          "the partition needs a number above zero, not " + numbers);
    }
  }

  private static List<Long> kinds(byte[] answer) {
    List<Long> kinds = new ArrayList<>();
    ByteBuffer all = ByteBuffer.wrap(answer).order(ByteOrder.LITTLE_ENDIAN);
    while (all.remaining() >= Long.BYTES) {
      kinds.add(all.getLong());
    }
    kinds.retainAll(List.of(EQUALLY, BY_COUNTS, BY_AFFINITY_DOMAIN));
    return kinds;
  }
}
