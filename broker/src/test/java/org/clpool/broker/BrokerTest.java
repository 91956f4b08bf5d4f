package org.clpool.broker;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocketFactory;
import org.clpool.broker.net.Lobby;
import org.clpool.proto.Address;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CloseJob;
import org.clpool.proto.DeviceRequest;
import org.clpool.proto.Frames;
import org.clpool.proto.FromAgent;
import org.clpool.proto.Greeting;
import org.clpool.proto.GreetingReply;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Lease;
import org.clpool.proto.Login.Purpose;
import org.clpool.proto.OpenJob;
import org.clpool.proto.Refusal;
import org.clpool.proto.Register;
import org.clpool.proto.Role;
import org.clpool.proto.Service;
import org.clpool.proto.Tls;
import org.clpool.proto.ToAgent;
import org.clpool.proto.ToBroker;
import org.clpool.proto.Token;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real broker over real sockets. */
class BrokerTest {
  private static final Address ANY = Address.tcp("127.0.0.1", 0);
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final ConcurrentLinkedDeque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  @TempDir Path directory;
  private Broker broker;

  @BeforeEach
  void start() {
    broker = Broker.start(new BrokerConfig(directory, ANY, null, ANY, null, false));
    opened.push(broker);
  }

  @AfterEach
  void stop() throws Exception {
    threads.shutdownNow();
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  @Test
  void aCallerOfAnotherVersionIsToldWhichEndToUpgrade() throws Exception {
    for (int step : new int[] {-1, 1}) {
      try (Socket socket = new Socket(broker.address().host(), broker.address().port())) {
        Greeting.Builder greeting = Greeting.newBuilder().setService(Service.SERVICE_BROKER);
        socket
            .getOutputStream()
            .write(Frames.encode(greeting.setVersion(Frames.VERSION + step).build()));
        Refusal refusal =
            GreetingReply.parseFrom(Frames.read(socket.getInputStream(), 4096)).getRefusal();
        assertThat(refusal.getReason()).isEqualTo(Refusal.Reason.REASON_VERSION);
        assertThat(refusal.getMessage())
            .contains("upgrade clpool on the " + (step < 0 ? "calling host" : "broker"));
      }
    }
  }

  @Test
  void eightRacingProgramsLandTwoOnEachOfFourDevices() throws Exception {
    register(Samples.node("a", "gg"));
    register(Samples.node("b", "gg"));
    List<String> devices =
        race(
            8,
            () -> {
              Lease lease = open(connect(Role.ROLE_CLIENT, Purpose.PURPOSE_JOB), Samples.shared(1));
              return lease.getNodes(0).getName() + lease.getDevices(0).getIndex();
            });
    assertThat(devices).containsExactlyInAnyOrder("a0", "a0", "a1", "a1", "b0", "b0", "b1", "b1");
  }

  @Test
  void ofTwentyRacingExclusiveRequestsOneHoldsTheDeviceAtATime() throws Exception {
    register(Samples.node("a", "g"));
    AtomicInteger holders = new AtomicInteger();
    List<Integer> seen =
        race(
            20,
            () -> {
              BrokerConnection job = connect(Role.ROLE_CLIENT, Purpose.PURPOSE_JOB);
              open(job, Samples.exclusive(1).setWaitMs(PATIENCE.toMillis()));
              int atOnce = holders.incrementAndGet();
              assertThat(get("/metrics", Role.ROLE_ADMIN)).contains("{tenant=\"default\"} 1.0");
              holders.decrementAndGet();
              job.call(ToBroker.newBuilder().setCloseJob(CloseJob.newBuilder()).build(), PATIENCE);
              return atOnce;
            });
    assertThat(seen).hasSize(20).containsOnly(1);
  }

  @Test
  void eachRoleDoesItsOwnWorkOnly() {
    assertThatThrownBy(() -> connect(Role.ROLE_CLIENT, Purpose.PURPOSE_AGENT))
        .hasMessageContaining("cannot register a node");
    assertThatThrownBy(() -> connect(Role.ROLE_AGENT, Purpose.PURPOSE_JOB))
        .hasMessageContaining("only registers nodes");
    AdminRequest drain = AdminRequest.newBuilder().setDrainNode("a").build();
    assertThatThrownBy(() -> connect(Role.ROLE_CLIENT, Purpose.PURPOSE_ADMIN).call(drain, PATIENCE))
        .hasMessageContaining("only an admin token");
    Token wrong = Token.generate(token(Role.ROLE_CLIENT).fingerprint());
    assertThatThrownBy(
            () -> BrokerConnection.open(List.of(broker.address()), wrong, Purpose.PURPOSE_JOB))
        .hasMessageContaining("wrong or was revoked");
  }

  @Test
  void theStateIsPrivateHashedLockedAndLasting() throws IOException {
    Token admin = token(Role.ROLE_ADMIN);
    assertThat(Files.getPosixFilePermissions(broker.tokenFile(Role.ROLE_ADMIN)))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    try (Stream<Path> files = Files.walk(directory.resolve("pool"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, ISO_8859_1))
            .doesNotContain(admin.reveal().split("\\.", -1)[2]);
      }
    }
    assertThatThrownBy(this::start).hasMessageContaining("another broker uses");
    BrokerConfig clash = BrokerConfig.alone(directory.resolve("b"), broker.address(), null);
    assertThatThrownBy(() -> Broker.start(clash)).hasMessageContaining("the port is in use");
    broker.close();
    Files.delete(broker.tokenFile(Role.ROLE_ADMIN));
    start();
    assertThat(token(Role.ROLE_ADMIN).id()).isNotEqualTo(admin.id());
    assertThat(connect(Role.ROLE_CLIENT, Purpose.PURPOSE_JOB).tenant()).isEqualTo("default");
  }

  @Test
  void idleAndOversizedCallersAreTurnedAwayAndOthersServed() throws IOException {
    List<Socket> idle = new ArrayList<>();
    for (int i = 0; i <= Lobby.CAPACITY; i++) {
      idle.add(new Socket(InetAddress.getLoopbackAddress(), broker.address().port()));
      opened.push(idle.get(i));
    }
    assertThat(idle.get(0).getInputStream().read()).isEqualTo(-1);
    Socket last = idle.get(Lobby.CAPACITY);
    byte[] large = Frames.encode(Refusal.newBuilder().setMessage("x".repeat(5000)).build());
    last.getOutputStream().write(large, 0, Frames.HEADER_BYTES);
    assertThat(GreetingReply.parseFrom(Frames.read(last.getInputStream(), 999)).toString())
        .contains("over the limit of 4096");
    assertThat(connect(Role.ROLE_CLIENT, Purpose.PURPOSE_JOB).tenant()).isEqualTo("default");
  }

  @Test
  void httpNeedsTheAdminTokenAndSpeaksTlsToo() throws IOException {
    register(Samples.node("a", "g").setHost("x\033[2J"));
    assertThat(get("/healthz", Role.ROLE_AGENT)).contains(" 200 ").endsWith("ok\n");
    for (String path : List.of("/", "/metrics", "/status.json")) {
      assertThat(get(path, Role.ROLE_CLIENT)).contains(" 401 ").doesNotContain("Radeon");
    }
    assertThat(get("/status.json", Role.ROLE_ADMIN)).contains("Radeon <b>", "x\\\\x1b[2J");
    SSLSocketFactory tls =
        Tls.pinnedSockets(token(Role.ROLE_ADMIN).fingerprint()).getSocketFactory();
    assertThat(
            get(
                tls.createSocket("127.0.0.1", broker.httpAddress().port()),
                "/metrics",
                Role.ROLE_ADMIN))
        .contains("clpool_node_up{node=\"a\"} 1.0", "clpool_jobs_started_total 0.0");
  }

  private <T> List<T> race(int count, Callable<T> racer) throws Exception {
    List<T> results = new ArrayList<>();
    for (Future<T> result : threads.invokeAll(Collections.nCopies(count, racer))) {
      results.add(result.get());
    }
    return results;
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The heartbeats end with the test.
  private void register(Register.Builder node) throws IOException {
    BrokerConnection agent = connect(Role.ROLE_AGENT, Purpose.PURPOSE_AGENT);
    agent.send(FromAgent.newBuilder().setRegister(node).build());
    assertThat(agent.receive(ToAgent.parser(), PATIENCE).hasRegistered()).isTrue();
    threads.submit(
        () -> {
          while (true) {
            agent.send(FromAgent.newBuilder().setHeartbeat(Heartbeat.newBuilder()).build());
            Thread.sleep(500);
          }
        });
  }

  private static Lease open(BrokerConnection job, DeviceRequest.Builder request)
      throws IOException {
    OpenJob.Builder open = OpenJob.newBuilder().setRequest(request);
    return job.call(ToBroker.newBuilder().setOpenJob(open).build(), PATIENCE).getLease();
  }

  private BrokerConnection connect(Role role, Purpose purpose) {
    BrokerConnection connection =
        BrokerConnection.open(List.of(broker.address()), token(role), purpose);
    opened.push(connection);
    return connection;
  }

  private Token token(Role role) {
    return Token.read(broker.tokenFile(role));
  }

  private String get(String path, Role role) throws IOException {
    return get(
        new Socket(InetAddress.getLoopbackAddress(), broker.httpAddress().port()), path, role);
  }

  private String get(Socket socket, String path, Role role) throws IOException {
    try (socket) {
      String request = "GET " + path + " HTTP/1.1\r\nAuthorization: Bearer " + token(role).reveal();
      socket.getOutputStream().write((request + "\r\n\r\n").getBytes(ISO_8859_1));
      return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
    }
  }
}
