package org.clpool.agent.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.Roll;
import org.clpool.proto.SeatRequest;
import org.clpool.proto.Ticket;
import org.junit.jupiter.api.Test;

/** Who gets one more session on a node. */
final class AdmissionTest {
  private final List<Ticket> running = new ArrayList<>();

  @Test
  void aTenantThatFloodsTheNodeLeavesSessionsForOthers() {
    assertThat(flood("a", 256)).isEqualTo(228);
    assertThat(Occupancy.obstacle(ticket("a").build(), running, 999, 256, 0).orElseThrow())
        .contains("keeps its last ones for others");
    assertThat(flood("b", 256)).isEqualTo(25);
    assertThat(flood("c", 256)).isEqualTo(3);
    running.clear();
    assertThat(flood("a", 8)).isEqualTo(8);
  }

  @Test
  void anExclusiveTicketIsASharedOneOnceItsTimeIsUp() {
    running.add(ticket("a").setExclusive(true).setExclusiveUntilMs(1000).build());
    Ticket other = ticket("b").build();
    assertThat(Occupancy.obstacle(other, running, 9, 9, 999).orElseThrow()).contains("exclusively");
    assertThat(Occupancy.obstacle(other, running, 9, 9, 1000)).isEmpty();
  }

  @Test
  void aLimitedTenantNeedsASeatWhileThereIsABroker() {
    AtomicLong nowNs = new AtomicLong();
    SeatRequests seats = new SeatRequests(() -> {}, nowNs::get);
    Ticket limited = ticket("a").setSessionLimit(2).build();
    seats.rolled(Roll.getDefaultInstance());
    assertThat(seats.permits("unlimited", ticket("a").build())).isTrue();
    assertThat(seats.permits("first", limited)).isFalse();
    assertThat(seats.permits("second", limited)).isFalse();

    seats.rolled(Roll.newBuilder().addSeats(1).build());
    assertThat(seats.permits("first", limited)).isTrue();
    assertThat(seats.permits("second", limited)).isFalse();
    seats.withdraw("first");
    assertThat(seats.open()).map(SeatRequest::getId).containsExactly(2L);

    nowNs.set(3_000_000_000L);
    assertThat(seats.permits("second", limited)).isTrue();
  }

  private int flood(String tenant, int nodeLimit) {
    Ticket ticket = ticket(tenant).build();
    int before = running.size();
    while (Occupancy.obstacle(ticket, running, Integer.MAX_VALUE, nodeLimit, 0).isEmpty()) {
      running.add(ticket);
    }
    return running.size() - before;
  }

  private static Ticket.Builder ticket(String tenant) {
    return Ticket.newBuilder()
        .setTenant(tenant)
        .setJob("job of " + tenant)
        .addDevices(DeviceRight.newBuilder().setId("card"));
  }
}
