package org.clpool.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CloseJob;
import org.clpool.proto.CreateToken;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.FromAgent;
import org.clpool.proto.JobStatus;
import org.clpool.proto.JoinJob;
import org.clpool.proto.KeepJob;
import org.clpool.proto.Login.Purpose;
import org.clpool.proto.OpenJob;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.ToAgent;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that a scheduler keeps, on a node with two devices. */
class KeptJobTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  @TempDir Path state;
  private Broker broker;
  private BrokerConnection agent;

  @BeforeEach
  void start() throws IOException {
    broker = Broker.start(BrokerConfig.alone(state, Address.tcp("127.0.0.1", 0), null));
    agent = connect(Token.read(broker.tokenFile(Role.ROLE_AGENT)), Purpose.PURPOSE_AGENT);
    Register.Builder node =
        Register.newBuilder()
            .setName("node")
            .setInstance(ByteString.copyFromUtf8("1"))
            .setAddress("127.0.0.1:1")
            .addDevices(ProbedDevice.newBuilder().setIndex(0))
            .addDevices(ProbedDevice.newBuilder().setIndex(1));
    agent.send(FromAgent.newBuilder().setRegister(node).build());
    assertThat(agent.receive(ToAgent.parser(), TIMEOUT).hasRegistered()).isTrue();
  }

  @AfterEach
  void stop() {
    agent.close();
    broker.close();
  }

  @Test
  void itOutlastsConnectionsAndRestartsUntilItIsKilled() throws IOException {
    String id = keep("a", "ann", 2);
    assertThat(keep("a", "ann", 2)).isEqualTo(id);
    stop();
    start();

    assertThat(jobs()).extracting(JobStatus::getKeptAs).containsExactly("a");
    assertThatThrownBy(() -> keep("b", "bob", 1)).hasMessageContaining("held exclusively");
    ask(AdminRequest.newBuilder().setKillJob(id));
    assertThat(keep("b", "bob", 2)).isNotEqualTo(id);
  }

  @Test
  void aNameThatIsUsedAgainDoesNotShareTheOldTenantsJob() throws IOException {
    assertThat(keep("a", "ann", 2)).isNotEqualTo(keep("a", "bob", 2));
    assertThat(jobs()).extracting(JobStatus::getTenant).containsExactly("bob");
  }

  @Test
  void itsTokenJoinsItAndDoesNothingElse() throws IOException {
    String own = keep("a", "ann", 1);
    String other = keep("b", "ann", 1);
    CreateToken.Builder create =
        CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant("ann").setJob(own);
    Token token = Token.parse(ask(AdminRequest.newBuilder().setCreateToken(create)).getToken());

    ToBroker open = ToBroker.newBuilder().setOpenJob(OpenJob.getDefaultInstance()).build();
    for (ToBroker request : List.of(open, join(other))) {
      try (BrokerConnection job = connect(token, Purpose.PURPOSE_JOB)) {
        assertThatThrownBy(() -> job.call(request, TIMEOUT)).hasMessageContaining("may only join");
      }
    }
    try (BrokerConnection operator = connect(token, Purpose.PURPOSE_ADMIN)) {
      AdminRequest kill = AdminRequest.newBuilder().setKillJob(other).build();
      assertThatThrownBy(() -> operator.call(kill, TIMEOUT)).hasMessageContaining("may only join");
    }
    try (BrokerConnection job = connect(token, Purpose.PURPOSE_JOB)) {
      assertThat(job.call(join(own), TIMEOUT).getLease().getDevicesCount()).isEqualTo(1);
      ToBroker close = ToBroker.newBuilder().setCloseJob(CloseJob.getDefaultInstance()).build();
      assertThatThrownBy(() -> job.call(close, TIMEOUT)).hasMessageContaining("scheduler");
    }
    assertThat(jobs()).hasSize(2);
  }

  private static ToBroker join(String id) {
    return ToBroker.newBuilder().setJoinJob(JoinJob.newBuilder().setJob(id)).build();
  }

  private String keep(String name, String tenant, int devices) throws IOException {
    OpenJob.Builder job =
        OpenJob.newBuilder()
            .setRequest(DeviceRequest.newBuilder().setCount(devices).setExclusive(true));
    KeepJob.Builder keep = KeepJob.newBuilder().setName(name).setTenant(tenant).setJob(job);
    return ask(AdminRequest.newBuilder().setKeepJob(keep)).getJob();
  }

  private List<JobStatus> jobs() throws IOException {
    return ask(AdminRequest.newBuilder().setStatus(AdminRequest.Empty.getDefaultInstance()))
        .getStatus()
        .getJobsList();
  }

  private AdminReply ask(AdminRequest.Builder request) throws IOException {
    Token admin = Token.read(broker.tokenFile(Role.ROLE_ADMIN));
    try (BrokerConnection connection = connect(admin, Purpose.PURPOSE_ADMIN)) {
      return connection.call(request.build(), TIMEOUT);
    }
  }

  private BrokerConnection connect(Token token, Purpose purpose) {
    return BrokerConnection.open(List.of(broker.address()), token, purpose);
  }
}
