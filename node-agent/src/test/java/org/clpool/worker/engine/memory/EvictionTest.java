package org.clpool.worker.engine.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.clpool.proto.Assignment;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.RoomAnswer;
import org.clpool.proto.RoomOrder;
import org.clpool.proto.RoomReport;
import org.clpool.worker.driver.Cl;
import org.clpool.worker.engine.contract.Quota;
import org.clpool.worker.engine.contract.Shim;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.clpool.worker.engine.memory.Seat.Place;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A worker's choice of what leaves the card, under a supervisor that grants every request. */
class EvictionTest {
  private static final int BYTES = 64;
  private static final Device DEVICE =
      Device.all(PayloadPath.AUTO).stream()
          .min(Comparator.comparing(device -> !device.identity().contains("PoCL")))
          .orElseThrow();

  private final Storage storage =
      new Storage(
          Map.of(DEVICE, DeviceRight.getDefaultInstance()),
          Assignment.getDefaultInstance().getSwapping(),
          unused(Quota.class),
          unused(Shim.class),
          new ObjectTable());
  private final Residence residence = new Residence(0, this::hear, () -> {});
  private List<Memory> buffers = List.of();
  private long releasedBytes;

  @AfterEach
  void release() {
    buffers.forEach(Memory::release);
  }

  @Test
  void theLeastRecentlyUsedLeavesFirstAndWhatIsHeldLast() throws InterruptedException {
    allocate(4);
    Hold held = hold(buffers.get(0));
    Stream.of(3, 1, 2).forEach(i -> hold(buffers.get(i)).close());

    for (int next : List.of(3, 1, 2)) {
      demandOne();
      assertThat(buffers.get(next).seat.place).isEqualTo(Place.RAM);
    }
    held.close();
  }

  /** It takes minutes if each demand goes through all the objects. */
  @Test
  @Timeout(60)
  void smallDemandsStayCheapAmongVeryManyObjects() throws InterruptedException {
    int demands = 10_000;
    allocate(100_000);

    for (int i = 0; i < demands; i++) {
      demandOne();
    }

    assertThat(buffers.subList(0, demands)).allMatch(gone -> gone.seat.place == Place.RAM);
    assertThat(buffers.get(demands).seat.place).isEqualTo(Place.CARD);
  }

  private void allocate(int count) {
    buffers =
        Stream.<Memory>generate(() -> new Buffer(DEVICE, storage, Cl.MEM_READ_WRITE, BYTES))
            .limit(count)
            .toList();
    buffers.forEach(buffer -> hold(buffer).close());
  }

  private Hold hold(Memory buffer) {
    List<Memory> roots = List.of(buffer);
    residence.gather(roots, Gathering.Manner.WAITING);
    return new Hold(residence, roots);
  }

  private void demandOne() throws InterruptedException {
    synchronized (residence) {
      long due = releasedBytes + BYTES;
      residence.obey(RoomOrder.newBuilder().setDueBytes(due).build());
      while (releasedBytes < due) {
        residence.wait();
      }
    }
  }

  private void hear(RoomReport report) {
    synchronized (residence) {
      releasedBytes = report.getReleasedBytes();
      residence.notifyAll();
      if (report.hasRequest()) {
        RoomAnswer.Builder grant = RoomAnswer.newBuilder().setGrantedBytes(BYTES);
        residence.obey(RoomOrder.newBuilder().setAnswer(grant).build());
      }
    }
  }

  private static <T> T unused(Class<T> type) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              throw new AssertionError(method.getName());
            }));
  }
}
