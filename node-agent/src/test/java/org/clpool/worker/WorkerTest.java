package org.clpool.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.clpool.proto.ProbedDevice;
import org.clpool.worker.engine.device.Device;
import org.clpool.worker.engine.device.PayloadPath;
import org.junit.jupiter.api.Test;

class WorkerTest {
  @Test
  void theProbeFindsPoclWithItsImageFormats() {
    Worker worker = new Worker();
    assertThat(worker.describe(worker.list().stream().map(ProbedDevice::getId).toList()))
        .filteredOn(device -> device.getPlatform().equals("Portable Computing Language"))
        .isNotEmpty()
        .extracting(ProbedDevice::getDescription)
        .allMatch(description -> description.getPropertiesCount() > 100)
        .allMatch(description -> !description.getImageFormats(0).getFormats().isEmpty());
  }

  @Test
  void theWarmUpPlaysUntilItIsStopped() throws IOException {
    List<Device> devices = Device.all(PayloadPath.AUTO);
    AtomicInteger rounds = new AtomicInteger();
    AtomicInteger whenWarm = new AtomicInteger();
    Runnable warm = () -> whenWarm.set(rounds.get());
    WarmUp.run(devices.get(0), () -> rounds.incrementAndGet() < 0, warm);
    assertThat(whenWarm.get()).isStrictlyBetween(3, rounds.get());
    rounds.set(0);
    WarmUp.run(devices.get(0), () -> rounds.incrementAndGet() > 1, warm);
    assertThat(rounds).hasValue(4);
  }

  @Test
  void theWarmUpAlsoPlaysWithoutOpeningADevice() throws IOException {
    AtomicInteger rounds = new AtomicInteger();
    WarmUp.runDry(
        Device.all(PayloadPath.AUTO).get(0), () -> rounds.incrementAndGet() > 20, () -> {});
    assertThat(rounds).hasValueGreaterThan(3);
  }

  @Test
  void anUnknownPayloadPathNamesTheChoices() {
    assertThatThrownBy(() -> PayloadPath.parse("fast"))
        .hasMessageContaining("auto, mapped or ring");
  }
}
