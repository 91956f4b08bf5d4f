package org.clpool.worker.engine.turn;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.DeviceWork;
import org.clpool.proto.Turn;
import org.clpool.proto.TurnRequest;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.contract.Runner;
import org.clpool.worker.engine.device.Device;

/** A session's gates, one for each of its devices. Any thread may call. */
public final class Gates {
  private final Slicing slicing = Slicing.parse(System.getenv("CLPOOL_SLICING"));
  private final Map<Device, Gate> byDevice = new HashMap<>();
  private final Map<Integer, Gate> byIndex = new HashMap<>();
  private final Runner runner;

  /** {@code shared} is Assignment.shared_devices. */
  public Gates(
      Map<Device, DeviceRight> rights,
      List<Integer> shared,
      Consumer<TurnRequest> agent,
      Runner runner) {
    this.runner = runner;
    rights.forEach(
        (device, right) -> {
          int index = right.getIndex();
          Gate gate = new Gate(index, Tempo.of(device.isCpu()), !shared.contains(index), agent);
          byDevice.put(device, gate);
          byIndex.put(index, gate);
        });
  }

  /** For a new queue. */
  public Passage passage(Device device) {
    // A card's compute units are not shared out among programs, as a processor's cores are.
    long cores = device.isCpu() ? device.info(Cl.DEVICE_MAX_COMPUTE_UNITS).number() : 1;
    return new Passage(Objects.requireNonNull(byDevice.get(device)), cores, slicing, runner);
  }

  /** It does not block. */
  public void take(Turn order) {
    Gate gate = byIndex.get(order.getDevice());
    if (gate != null) {
      gate.take(order);
    }
  }

  /** As {@link Passage#ownNanos}, for a wait on any of the devices. */
  public long ownNanos(long waitedNanos) {
    return byIndex.values().stream().mapToLong(Gate::clearNanos).reduce(waitedNanos, Math::min);
  }

  public List<DeviceWork> work() {
    return byIndex.values().stream().map(Gate::work).toList();
  }
}
