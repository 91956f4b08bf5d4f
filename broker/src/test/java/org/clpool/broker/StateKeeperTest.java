package org.clpool.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Login.Purpose;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Role;
import org.clpool.proto.SetTenant;
import org.clpool.proto.Tenant;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Backs up, restores and moves the state that commit 42783767cf3a wrote. */
class StateKeeperTest {
  private static final Path STORED =
      Path.of(System.getProperty("clpool.root", ".."))
          .resolve("system-tests/src/test/resources/stored-42783767cf3a");
  private static final Token ADMIN = Token.read(STORED.resolve("broker/admin.token"));
  private static final Token LAB = Token.read(STORED.resolve("lab.token"));
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final AdminRequest.Empty EMPTY = AdminRequest.Empty.getDefaultInstance();

  @TempDir Path root;
  private Path state;
  private StateKeeper directory;

  @BeforeEach
  void copyTheOldState() throws IOException {
    state = root.resolve("state");
    Path source = STORED.resolve("broker");
    try (Stream<Path> files = Files.walk(source)) {
      for (Path file : files.toList()) {
        Files.copy(file, state.resolve(source.relativize(file)));
      }
    }
    directory = new StateKeeper(state, null);
  }

  @Test
  void itMovesIntoEtcdAndBackUnchanged() throws Exception {
    Backup original = directory.read();
    try (EtcdCluster cluster = new EtcdCluster(root, 1)) {
      EtcdConfig config = new EtcdConfig(cluster.endpoints, "/test/", null, null, null);
      // Another pool, whose broker waits until etcd serves.
      EtcdConfig taken = new EtcdConfig(cluster.endpoints, "/taken/", null, null, null);
      start(root.resolve("other"), taken).close();
      try (StateKeeper etcd = new StateKeeper(state, config);
          StateKeeper occupied = new StateKeeper(state, taken)) {
        assertThatThrownBy(() -> directory.moveTo(occupied)).hasMessageContaining("another pool");

        directory.moveTo(etcd);

        assertThat(etcd.read().isSameAs(original)).isTrue();
        assertThatThrownBy(() -> start(state, null)).hasMessageContaining("--etcd");
        assertThatThrownBy(directory::read).hasMessageContaining("no pool");
        Token added;
        try (Broker broker = start(state, config)) {
          awaitLead(broker);
          assertThat(tenantOf(broker, LAB)).isEqualTo("lab");
          added = create(broker, "new");
          assertThatThrownBy(() -> etcd.moveTo(directory)).hasMessageContaining("Stop all");
        }
        Backup latest = etcd.read();

        etcd.moveTo(directory);

        assertThat(directory.read().isSameAs(latest)).isTrue();
        assertThatThrownBy(etcd::read).hasMessageContaining("no pool");
        try (Broker broker = start(state, null)) {
          assertThat(tenantOf(broker, added)).isEqualTo("new");
        }
      }
    }
  }

  @Test
  void aRunningBrokerIsBackedUpAndRestored() throws Exception {
    Path file = root.resolve("backup");
    List<Tenant> tenants;
    Token later;
    try (Broker broker = start(state, null)) {
      directory.read().write(file);
      tenants = tenants(broker);
      later = create(broker, "later");
      ask(broker, AdminRequest.newBuilder().setRevokeToken(LAB.id()));
      for (String name : List.of("lab", "later")) {
        SetTenant.Builder change =
            SetTenant.newBuilder()
                .setTenant(Tenant.newBuilder().setName(name).setSessionLimit(77))
                .addFields(Tenant.SESSION_LIMIT_FIELD_NUMBER);
        ask(broker, AdminRequest.newBuilder().setSetTenant(change));
      }
      Backup backup = Backup.read(file);

      assertThat(directory.restore(backup)).isFalse();
      ask(broker, AdminRequest.newBuilder().setRestore(backup.access().toByteString()));

      assertRestored(broker, tenants, later);
    }
    try (Broker broker = start(state, null)) {
      assertRestored(broker, tenants, later);
    }
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
  }

  @Test
  void aBackupMendsADamagedStateAndMakesANewOneButReplacesNoOtherPool() throws Exception {
    Backup backup = directory.read();
    Files.writeString(state.resolve("pool/keys"), "damaged");
    Files.writeString(state.resolve("pool/tenants/lab"), "");

    for (Path place : List.of(state, root.resolve("new"))) {
      assertThat(new StateKeeper(place, null).restore(backup)).isTrue();
      try (Broker broker = start(place, null)) {
        assertThat(tenantOf(broker, LAB)).isEqualTo("lab");
        assertThat(Token.read(broker.tokenFile(Role.ROLE_ADMIN)).reveal())
            .isEqualTo(ADMIN.reveal());
      }
    }

    start(root.resolve("other"), null).close();
    StateKeeper other = new StateKeeper(root.resolve("other"), null);
    Backup before = other.read();
    assertThatThrownBy(() -> other.restore(backup)).hasMessageContaining("another pool");
    assertThat(other.read().isSameAs(before)).isTrue();
  }

  @Test
  void aCommandThatFailsLeavesNoFileOfRootsInTheBrokersWay() throws Exception {
    assumeTrue(System.getProperty("user.name").equals("root"), "root");
    Path fresh = Files.createDirectory(root.resolve("fresh"));
    Files.setAttribute(fresh, "unix:uid", 1234);

    assertThatThrownBy(() -> new StateKeeper(fresh, null).moveTo(directory))
        .hasMessageContaining("no pool");

    assertThat(Files.getAttribute(fresh.resolve("broker.lock"), "unix:uid")).isEqualTo(1234);
  }

  @Test
  void aDamagedBackupIsRefused() throws Exception {
    Path file = root.resolve("backup");
    directory.read().write(file);
    byte[] whole = Files.readAllBytes(file);
    byte[] flipped = whole.clone();
    flipped[whole.length / 2] ^= 1;

    for (byte[] bytes : List.of(flipped, Arrays.copyOf(whole, whole.length - 5), new byte[0])) {
      Files.write(file, bytes);
      assertThatThrownBy(() -> Backup.read(file))
          .isInstanceOf(UserException.class)
          .hasMessageContaining("is damaged");
    }
  }

  private static void assertRestored(Broker broker, List<Tenant> tenants, Token later)
      throws IOException {
    assertThat(tenantOf(broker, LAB)).isEqualTo("lab");
    assertThatThrownBy(() -> tenantOf(broker, later)).hasMessageContaining("revoked");
    assertThat(tenants(broker)).isEqualTo(tenants);
  }

  private static Broker start(Path stateDir, @Nullable EtcdConfig etcd) {
    return Broker.start(
        new BrokerConfig(stateDir, Address.tcp("127.0.0.1", 0), null, null, etcd, false));
  }

  private static void awaitLead(Broker broker) throws InterruptedException {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      try {
        tenantOf(broker, ADMIN);
        return;
      } catch (RefusedException e) {
        assertThat(System.nanoTime() - deadlineNs).as(e.toString()).isNegative();
        Thread.sleep(50);
      }
    }
  }

  private static String tenantOf(Broker broker, Token token) {
    try (BrokerConnection connection =
        BrokerConnection.open(List.of(broker.address()), token, Purpose.PURPOSE_JOB)) {
      return connection.tenant();
    }
  }

  private static Token create(Broker broker, String tenant) throws IOException {
    CreateToken.Builder token =
        CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant(tenant);
    return Token.parse(ask(broker, AdminRequest.newBuilder().setCreateToken(token)).getToken());
  }

  private static List<Tenant> tenants(Broker broker) throws IOException {
    return ask(broker, AdminRequest.newBuilder().setListTenants(EMPTY))
        .getTenants()
        .getTenantsList();
  }

  private static AdminReply ask(Broker broker, AdminRequest.Builder request) throws IOException {
    try (BrokerConnection operator =
        BrokerConnection.open(List.of(broker.address()), ADMIN, Purpose.PURPOSE_ADMIN)) {
      return operator.call(request.build(), PATIENCE);
    }
  }
}
