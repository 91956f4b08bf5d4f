package org.clpool.agent.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.clpool.proto.DeviceRight;
import org.junit.jupiter.api.Test;

final class MemoryLedgerTest {
  private static final List<DeviceRight> RIGHTS =
      List.of(
          DeviceRight.newBuilder().setIndex(0).setId("x").setMemoryLimitBytes(100).build(),
          DeviceRight.newBuilder().setIndex(1).setId("y").setMemoryLimitBytes(100).build());

  private final MemoryLedger ledger = new MemoryLedger();
  private final MemoryLedger.Account first = ledger.open("a", RIGHTS);
  private final MemoryLedger.Account second = ledger.open("a", RIGHTS);

  @Test
  void aLimitCoversOneTenantsSessionsOnOneDevice() {
    assertThat(first.reserve(0, 60)).isTrue();
    assertThat(second.reserve(0, 41)).isFalse();
    assertThat(second.reserve(0, 40)).isTrue();
    assertThat(second.reserve(1, 100)).isTrue();
    assertThat(ledger.open("b", RIGHTS).reserve(0, 100)).isTrue();
  }

  @Test
  void aDeviceIsOneHoweverSessionsNumberIt() {
    DeviceRight moved = RIGHTS.get(0).toBuilder().setIndex(1).build();
    assertThat(first.reserve(0, 60)).isTrue();
    assertThat(ledger.open("a", List.of(moved)).reserve(1, 41)).isFalse();
  }

  @Test
  void anEndedSessionGivesAllBackAndGetsNoMore() {
    assertThat(first.reserve(0, 100)).isTrue();
    first.close();
    assertThat(first.reserve(0, 1)).isFalse();
    assertThat(second.reserve(0, 100)).isTrue();
  }

  @Test
  void aWorkerGainsNothingByLying() {
    assertThat(first.reserve(0, 90)).isTrue();
    assertThat(second.reserve(0, 10)).isTrue();
    second.release(0, Long.MAX_VALUE);
    second.release(0, -50);
    assertThat(second.reserve(0, -50)).isFalse();
    assertThat(second.reserve(0, Long.MAX_VALUE)).isFalse();
    assertThat(second.reserve(7, 1)).isFalse();
    assertThat(second.reserve(0, 11)).isFalse();
    assertThat(second.reserve(0, 10)).isTrue();
  }
}
