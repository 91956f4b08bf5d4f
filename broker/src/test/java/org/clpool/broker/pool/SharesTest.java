package org.clpool.broker.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.clpool.broker.Samples.shared;
import static org.clpool.proto.Priority.PRIORITY_HIGH;
import static org.clpool.proto.Priority.PRIORITY_LOW;
import static org.clpool.proto.Priority.PRIORITY_NORMAL;

import java.io.IOException;
import java.util.List;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.pool.Simulation.Agent;
import org.clpool.broker.pool.Simulation.Program;
import org.clpool.broker.store.Records;
import org.clpool.proto.Priority;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Share;
import org.clpool.proto.StoredAccess;
import org.clpool.proto.StoredToken;
import org.clpool.proto.Tenant;
import org.junit.jupiter.api.Test;

class SharesTest {
  private final Simulation sim = new Simulation();
  private final Agent agent = sim.agent("a", "g");

  SharesTest() throws IOException {}

  @Test
  void aChangeReachesRunningJobsAndAnOlderLeaseDoesNotUndoIt() {
    Program job = sim.start(shared(1), 0);
    assertThat(agent.gate.share("default")).isEqualTo(share(1, PRIORITY_NORMAL));
    set(3, PRIORITY_HIGH);
    assertThat(agent.gate.share("default")).isEqualTo(share(3, PRIORITY_HIGH));
    agent.gate.admit(job.opened.getNodes(0).getTicket().toByteArray());
    assertThat(agent.gate.share("default")).isEqualTo(share(3, PRIORITY_HIGH));
    sim.restartBroker();
    assertThat(agent.gate.share("default")).isEqualTo(share(3, PRIORITY_HIGH));
  }

  @Test
  void aNodeThatIsCutOffLearnsFromTheNewestLease() {
    Program job = sim.start(shared(1), 0);
    agent.cutOff();
    set(7, PRIORITY_LOW);
    agent.gate.admit(job.find().getNodes(0).getTicket().toByteArray());
    agent.gate.admit(job.opened.getNodes(0).getTicket().toByteArray());
    assertThat(agent.gate.share("default")).isEqualTo(share(7, PRIORITY_LOW));
    set(2, PRIORITY_NORMAL);
    agent.connect();
    assertThat(agent.gate.share("default")).isEqualTo(share(2, PRIORITY_NORMAL));
  }

  @Test
  void aRestoredBackupReachesRunningJobs() {
    sim.start(shared(1), 0);
    set(3, PRIORITY_HIGH);
    List<StoredToken> tokens =
        new Records(sim.store.load()).all(Tokens.RECORDS, StoredToken.parser());
    StoredAccess.Builder backup = StoredAccess.newBuilder().addAllTokens(tokens);
    backup.addTenantsBuilder().setName("default").setWeight(5);
    sim.pool.restore(sim.admin, backup.build()).join();
    assertThat(agent.gate.share("default")).isEqualTo(share(5, PRIORITY_NORMAL));
    sim.pool.restore(sim.admin, backup.clearTenants().build()).join();
    assertThat(agent.gate.share("default")).isEqualTo(share(1, PRIORITY_NORMAL));
  }

  @Test
  void aWeightHasBounds() {
    assertThatThrownBy(() -> set(1001, PRIORITY_NORMAL)).hasMessageContaining("1 to 1000");
    assertThatThrownBy(() -> set(-1, PRIORITY_NORMAL)).hasMessageContaining("1 to 1000");
  }

  private void set(int weight, Priority priority) {
    sim.pool
        .setTenant(
            SetTenant.newBuilder()
                .setTenant(
                    Tenant.newBuilder().setName("default").setWeight(weight).setPriority(priority))
                .addFields(Tenant.WEIGHT_FIELD_NUMBER)
                .addFields(Tenant.PRIORITY_FIELD_NUMBER)
                .build())
        .join();
  }

  private static Share share(int weight, Priority priority) {
    return Share.newBuilder().setWeight(weight).setPriority(priority).build();
  }
}
