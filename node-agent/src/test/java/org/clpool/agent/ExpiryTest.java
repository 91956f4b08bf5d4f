package org.clpool.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.clpool.proto.Address;
import org.clpool.proto.DeviceRight;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Ticket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A node that has lost its broker, and tickets that run out. */
final class ExpiryTest {
  @TempDir private Path root;

  @Test
  void aNodeAloneEndsAndRefusesTheSessionsOfAnExpiredTicket() throws IOException {
    AgentConfig config = new AgentConfig("node", root.resolve("state"));
    config.isPrivate = true;
    config.listen = Address.tcp("127.0.0.1", 0);
    config.cacheDir = Path.of("target/agent-cache");
    config.environment = Map.of("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd");
    try (Agent agent = Agent.start(config)) {
      byte[] key;
      try (ScriptedBroker broker = new ScriptedBroker()) {
        agent.join(List.of(broker.address()), ScriptedBroker.TOKEN).join();
        key = broker.nodeKey;
      }
      Ticket lasting = ticket(0);
      ByteString bystander = enter(agent, lasting, key, ByteString.EMPTY);

      Ticket expired = runUntilEnded(agent, key, 2000);

      assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(expired.getExpiresMs());
      assertThatThrownBy(() -> enter(agent, expired, key, ByteString.EMPTY))
          .isInstanceOf(RefusedException.class)
          .hasMessageContaining("the token of job job expired at");
      assertThat(enter(agent, lasting, key, bystander)).isEqualTo(bystander);
    }
  }

  /** Where the ticket runs out before its worker has started, it takes a longer one. */
  private static Ticket runUntilEnded(Agent agent, byte[] key, long lifetimeMs) throws IOException {
    Ticket ticket = ticket(System.currentTimeMillis() + lifetimeMs);
    try (Caller caller = new Caller(agent.address())) {
      try {
        caller.enter(ticket, key, ByteString.EMPTY);
      } catch (IOException | RefusedException | AssertionError e) {
        if (System.currentTimeMillis() < ticket.getExpiresMs() || lifetimeMs > 30_000) {
          throw e;
        }
        return runUntilEnded(agent, key, 2 * lifetimeMs);
      }
      assertThat(caller.fatal()).contains("expired at");
      assertThatThrownBy(() -> enter(agent, ticket, key, caller.sessionId))
          .hasMessageContainingAll("the session has ended", "expired at");
      return ticket;
    }
  }

  private static ByteString enter(Agent agent, Ticket ticket, byte[] key, ByteString resumed)
      throws IOException {
    try (Caller caller = new Caller(agent.address())) {
      return caller.enter(ticket, key, resumed).sessionId;
    }
  }

  private static Ticket ticket(long expiresMs) {
    return Ticket.newBuilder()
        .setJob("job")
        .setTenant(AgentConfig.FIRST_TENANT)
        .setSerial(1)
        .addDevices(DeviceRight.newBuilder().setIndex(0))
        .setExpiresMs(expiresMs)
        .build();
  }
}
