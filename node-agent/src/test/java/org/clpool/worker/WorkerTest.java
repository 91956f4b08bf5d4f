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
    for (Worker.Warmth warmth : Worker.Warmth.values()) {
      rounds.set(0);
      WarmUp.run(devices.get(0), warmth, () -> rounds.incrementAndGet() < 0);
      assertThat(rounds).hasValueGreaterThan(3);
      rounds.set(0);
      WarmUp.run(devices.get(0), warmth, () -> rounds.incrementAndGet() > 1);
      assertThat(rounds).hasValue(warmth == Worker.Warmth.QUICK ? 3 : 2);
    }
  }

  @Test
  void theWarmUpAlsoPlaysWithoutOpeningADevice() throws IOException {
    AtomicInteger rounds = new AtomicInteger();
    WarmUp.runDry(
        Device.all(PayloadPath.AUTO).get(0),
        Worker.Warmth.QUICK,
        () -> rounds.incrementAndGet() > 20);
    assertThat(rounds).hasValueGreaterThan(3);
  }

  @Test
  void anUnknownPayloadPathNamesTheChoices() {
    assertThatThrownBy(() -> PayloadPath.parse("fast"))
        .hasMessageContaining("auto, mapped or ring");
  }
}
