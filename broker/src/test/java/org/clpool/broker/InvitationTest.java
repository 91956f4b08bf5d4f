package org.clpool.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import org.clpool.broker.access.Invitations;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.CreateToken;
import org.clpool.proto.FromAgent;
import org.clpool.proto.JoinReply;
import org.clpool.proto.JoinRequest;
import org.clpool.proto.Login.Purpose;
import org.clpool.proto.Role;
import org.clpool.proto.ToAgent;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Invitations, on a real broker. */
class InvitationTest {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final long HOUR_MS = 3_600_000;

  @TempDir Path directory;
  private Broker broker;

  @BeforeEach
  void start() {
    broker = Broker.start(BrokerConfig.alone(directory, Address.tcp("127.0.0.1", 0), null));
  }

  @AfterEach
  void stop() {
    broker.close();
  }

  @Test
  void oneGuestGetsALastingTokenOfItsOwnTenantAlsoAcrossRestarts() throws Exception {
    Token invitation = invite(Role.ROLE_CLIENT, "web", HOUR_MS);
    restart();
    Token token;
    try (BrokerConnection first = open(invitation, Purpose.PURPOSE_JOIN);
        BrokerConnection second = open(invitation, Purpose.PURPOSE_JOIN)) {
      token = Token.parse(accept(first, "").getAccepted().getToken());
      assertThat(accept(second, "").getRefusal().getMessage()).contains("another machine");
      assertThat(Objects.requireNonNull(find(token)).getExpiresMs()).isPositive();
      assertThat(finish(first).hasFinished()).isTrue();
      assertThatThrownBy(() -> Token.parse(accept(second, "").getAccepted().getToken()));
    }
    restart();

    assertRefused(invitation, Purpose.PURPOSE_JOIN, "already used", "clpool invite guest web");
    assertThat(find(invitation)).isNull();
    assertThat(find(token))
        .extracting(TokenInfo::getRole, TokenInfo::getTenant, TokenInfo::getExpiresMs)
        .containsExactly(Role.ROLE_CLIENT, "web", 0L);
    open(token, Purpose.PURPOSE_JOB).close();
  }

  @Test
  void aGuestThatGivesUpLosesItsTokenAndKeepsItsInvitation() throws Exception {
    Token invitation = invite(Role.ROLE_CLIENT, "web", HOUR_MS);
    Token token;
    try (BrokerConnection guest = open(invitation, Purpose.PURPOSE_JOIN)) {
      token = Token.parse(accept(guest, "").getAccepted().getToken());
    }
    until(() -> find(token) == null);

    assertRefused(token, Purpose.PURPOSE_JOB, "revoked");
    try (BrokerConnection guest = open(invitation, Purpose.PURPOSE_JOIN)) {
      assertThat(accept(guest, "").hasAccepted()).isTrue();
    }
  }

  @Test
  void aNodeFinishesOnlyOnceItsAgentServesAndKeepsItsName() throws Exception {
    try (BrokerConnection host = open(invite(Role.ROLE_AGENT, "", HOUR_MS), Purpose.PURPOSE_JOIN);
        BrokerConnection twin = open(invite(Role.ROLE_AGENT, "", HOUR_MS), Purpose.PURPOSE_JOIN)) {
      assertThat(accept(host, "").getRefusal().getMessage()).contains("for a node");
      Token token = Token.parse(accept(host, "a").getAccepted().getToken());
      assertThat(finish(host).getRefusal().getMessage()).contains("has not registered");
      try (BrokerConnection agent = open(token, Purpose.PURPOSE_AGENT)) {
        agent.send(FromAgent.newBuilder().setRegister(Samples.node("a", "g")).build());
        assertThat(agent.receive(ToAgent.parser(), PATIENCE).hasRegistered()).isTrue();

        assertThat(accept(twin, "a").getRefusal().getMessage()).contains("--name");
        assertThat(finish(host).hasFinished()).isTrue();
      }
      assertThat(Objects.requireNonNull(find(token)).getComment()).isEqualTo("node a");
      ask(AdminRequest.newBuilder().setRevokeToken(token.id()));
      assertRefused(token, Purpose.PURPOSE_AGENT, "revoked");
    }
  }

  @Test
  void anInvitationIsGoodForNothingElseAndNothingElseIsOne() throws Exception {
    Token invitation = invite(Role.ROLE_CLIENT, "web", HOUR_MS);
    for (Purpose other :
        List.of(Purpose.PURPOSE_JOB, Purpose.PURPOSE_AGENT, Purpose.PURPOSE_ADMIN)) {
      assertRefused(invitation, other, "is an invitation");
    }
    assertRefused(admin(), Purpose.PURPOSE_JOIN, "not an invitation");
    assertRefused(Token.generate(invitation.fingerprint()), Purpose.PURPOSE_JOIN, "mistyped");
    assertRefused(Token.generate(new byte[32]), Purpose.PURPOSE_JOIN, "another pool");
    try (BrokerConnection guest = open(invitation, Purpose.PURPOSE_JOIN)) {
      assertThat(finish(guest).hasRefusal()).isTrue();
      assertThat(accept(guest, "a").getRefusal().getMessage()).contains("for a guest");
    }
    assertThatThrownBy(() -> invite(Role.ROLE_ADMIN, "web", HOUR_MS)).hasMessageContaining("node");
    assertThatThrownBy(() -> invite(Role.ROLE_CLIENT, "", HOUR_MS)).hasMessageContaining("name");
    assertThatThrownBy(() -> invite(Role.ROLE_AGENT, "", 0)).hasMessageContaining("at once");
  }

  @Test
  void anInvitationExpiresAndCanBeRevoked() throws Exception {
    Token brief = invite(Role.ROLE_AGENT, "", 1);
    Token revoked = invite(Role.ROLE_AGENT, "", HOUR_MS);
    ask(AdminRequest.newBuilder().setRevokeToken(revoked.id()));
    until(() -> find(brief) == null);

    assertRefused(brief, Purpose.PURPOSE_JOIN, "expired", "clpool invite node");
    assertRefused(revoked, Purpose.PURPOSE_JOIN, "revoked");
  }

  @Test
  void aUsedInvitationStaysUsedWhenTheClockIsSetBack() {
    PoolKeys keys = new StateKeeper(directory, null).read().keys();
    AtomicLong nowMs = new AtomicLong(HOUR_MS);
    Journal journal = new Journal(new MemoryStore(), Runnable::run, Runnable::run);
    Tokens tokens = new Tokens(keys, new Records(Map.of()), journal, nowMs::get);
    Invitations invitations = new Invitations(keys, tokens, nowMs::get);
    CreateToken.Builder terms = CreateToken.newBuilder().setRole(Role.ROLE_AGENT);
    String secret = invitations.create(terms.setLifetimeMs(HOUR_MS).build()).join().reveal();
    TokenInfo invitation = invitations.authenticate(secret);
    invitations.finish(invitation, invitations.accept(invitation, "a").join()).join();

    nowMs.decrementAndGet();

    assertThatThrownBy(() -> invitations.authenticate(secret)).hasMessageContaining("already used");
  }

  private void restart() {
    stop();
    start();
  }

  private Token invite(Role role, String tenant, long lifetimeMs) throws IOException {
    CreateToken.Builder terms =
        CreateToken.newBuilder().setRole(role).setTenant(tenant).setLifetimeMs(lifetimeMs);
    return Token.parse(ask(AdminRequest.newBuilder().setInvite(terms)).getToken());
  }

  private @Nullable TokenInfo find(Token token) throws IOException {
    return ask(AdminRequest.newBuilder().setListTokens(AdminRequest.Empty.getDefaultInstance()))
        .getTokens()
        .getTokensList()
        .stream()
        .filter(info -> info.getId().equals(token.id()))
        .findAny()
        .orElse(null);
  }

  private static JoinReply accept(BrokerConnection connection, String node) throws IOException {
    JoinRequest.Accept.Builder accept = JoinRequest.Accept.newBuilder().setNode(node);
    connection.send(JoinRequest.newBuilder().setAccept(accept).build());
    return connection.receive(JoinReply.parser(), PATIENCE);
  }

  private static JoinReply finish(BrokerConnection connection) throws IOException {
    connection.send(JoinRequest.newBuilder().setFinish(JoinRequest.Finish.newBuilder()).build());
    return connection.receive(JoinReply.parser(), PATIENCE);
  }

  private AdminReply ask(AdminRequest.Builder request) throws IOException {
    try (BrokerConnection operator = open(admin(), Purpose.PURPOSE_ADMIN)) {
      return operator.call(request.build(), PATIENCE);
    }
  }

  private Token admin() {
    return Token.read(broker.tokenFile(Role.ROLE_ADMIN));
  }

  private BrokerConnection open(Token token, Purpose purpose) {
    return BrokerConnection.open(List.of(broker.address()), token, purpose);
  }

  private void assertRefused(Token token, Purpose purpose, String... words) {
    assertThatThrownBy(() -> open(token, purpose)).hasMessageContainingAll(words);
  }

  private static void until(Callable<Boolean> condition) throws Exception {
    long deadlineNs = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertThat(System.nanoTime() - deadlineNs).isNegative();
      Thread.sleep(10);
    }
  }
}
