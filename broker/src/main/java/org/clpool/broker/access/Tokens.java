package org.clpool.broker.access;

import com.google.protobuf.ByteString;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Macs;
import org.clpool.proto.Role;
import org.clpool.proto.StoredToken;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/** The pool's tokens, of which it keeps only hashes. On the broker's thread. */
public final class Tokens {
  public static final String RECORDS = "tokens/";

  private static final long MAX_LIFETIME_MS = 100L * 366 * 24 * 3600 * 1000;

  private final Map<String, StoredToken> byId = new HashMap<>();
  private final byte[] fingerprint;
  private final Journal journal;
  private final LongSupplier wallClockMs;

  public Tokens(PoolKeys keys, Records records, Journal journal, LongSupplier wallClockMs) {
    this.fingerprint = keys.authority().fingerprint();
    this.journal = journal;
    this.wallClockMs = wallClockMs;
    for (StoredToken token : records.all(RECORDS, StoredToken.parser())) {
      byId.put(token.getInfo().getId(), token);
    }
  }

  /** "client", "agent" or "admin". */
  public static String word(Role role) {
    return role.name().replace("ROLE_", "").toLowerCase(Locale.ROOT);
  }

  /** Says whose token this is, or refuses it. */
  public TokenInfo authenticate(String text) {
    Token token;
    try {
      token = Token.parse(text);
    } catch (UserException e) {
      throw Refusals.unauthenticated(UserException.describe(e));
    }
    if (!Macs.equal(token.fingerprint(), fingerprint)) {
      throw Refusals.unauthenticated(
          "the token is of another pool. Use one from this broker's state directory, or from"
              + " `clpool token create`");
    }
    StoredToken stored = find(token);
    if (stored == null) {
      throw Refusals.unauthenticated(
          "the token is wrong or was revoked. Get a new one with `clpool token create`");
    }
    if (stored.getInfo().getRole() == Role.ROLE_INVITATION) {
      throw Refusals.unauthenticated(
          "that is an invitation, not a token. Run the line that `clpool invite` printed");
    }
    if (!isValid(token.id())) {
      throw Refusals.unauthenticated(
          "the token expired at "
              + Text.time(stored.getInfo().getExpiresMs())
              + ". Get a new one with `clpool token create`");
    }
    return stored.getInfo();
  }

  /** Whether a token is neither revoked, used up nor expired. */
  public boolean isValid(String id) {
    StoredToken token = byId.get(id);
    return token != null
        && !token.getInfo().getUsed()
        && (token.getInfo().getExpiresMs() == 0
            || wallClockMs.getAsLong() < token.getInfo().getExpiresMs());
  }

  /** When the first of these tokens expires, or zero if none does. */
  public long firstExpiryMs(String... ids) {
    return Stream.of(ids)
        .map(id -> byId.getOrDefault(id, StoredToken.getDefaultInstance()))
        .mapToLong(token -> token.getInfo().getExpiresMs())
        .filter(expiresMs -> expiresMs != 0)
        .min()
        .orElse(0);
  }

  /** Oldest first, expired ones too, but no invitation that has ended. */
  public List<TokenInfo> list() {
    return byId.values().stream()
        .map(StoredToken::getInfo)
        .filter(info -> info.getRole() != Role.ROLE_INVITATION || isValid(info.getId()))
        .sorted(Comparator.comparingLong(TokenInfo::getCreatedMs).thenComparing(TokenInfo::getRole))
        .toList();
  }

  public CompletableFuture<Token> create(CreateToken request) {
    if (!PoolKeys.ROLES.contains(request.getRole())) {
      throw Refusals.badRequest("a token's role is client, agent or admin");
    }
    if (Long.compareUnsigned(request.getLifetimeMs(), MAX_LIFETIME_MS) > 0) {
      throw Refusals.badRequest("a token expires within 100 years, or never");
    }
    if (!request.getJob().isEmpty() && request.getRole() != Role.ROLE_CLIENT) {
      throw Refusals.badRequest("only a client token can be bound to a job");
    }
    String tenant = request.getTenant();
    if (request.getRole() != Role.ROLE_AGENT) {
      tenant = tenant.isEmpty() ? Tenants.DEFAULT : Refusals.checkName("tenant", tenant);
    } else if (!tenant.isEmpty()) {
      throw Refusals.badRequest("an agent's token has no tenant: a node serves them all");
    }
    long now = wallClockMs.getAsLong();
    return issue(
        TokenInfo.newBuilder()
            .setRole(request.getRole())
            .setTenant(tenant)
            .setComment(Text.harmless(request.getComment(), 200))
            .setJob(Text.harmless(request.getJob(), 64))
            .setCreatedMs(now)
            .setExpiresMs(request.getLifetimeMs() == 0 ? 0 : now + request.getLifetimeMs()));
  }

  /** Makes a token, and completes when it is stored. */
  CompletableFuture<Token> issue(TokenInfo.Builder info) {
    Token token = Token.generate(fingerprint);
    return save(stored(token, info)).thenApply(saved -> token);
  }

  public CompletableFuture<Void> revoke(String id) {
    StoredToken token = byId.get(id);
    if (token == null) {
      throw Refusals.notFound(
          "no token has the id " + Refusals.quoted(id) + "; see `clpool token list`");
    }
    if (isLastingAdmin(token.getInfo())
        && list().stream().filter(Tokens::isLastingAdmin).count() == 1) {
      throw Refusals.forbidden(
          "this is the last admin token that never expires. First make another with"
              + " `clpool token create --role admin`");
    }
    return delete(id);
  }

  /** Forgets each token that is bound to a job that no longer runs. */
  public void dropWithTheirJobs(Predicate<String> runs) {
    for (StoredToken token : List.copyOf(byId.values())) {
      TokenInfo info = token.getInfo();
      if (!info.getJob().isEmpty() && !runs.test(info.getJob())) {
        byId.remove(info.getId());
        journal.deleteLater(RECORDS + info.getId());
      }
    }
  }

  /** The record of this very token, valid or not. */
  @Nullable StoredToken find(Token token) {
    StoredToken stored = byId.get(token.id());
    return stored != null && Macs.equal(token.secretHash(), stored.getSecretSha256().toByteArray())
        ? stored
        : null;
  }

  @Nullable StoredToken record(String id) {
    return byId.get(id);
  }

  List<StoredToken> records() {
    return List.copyOf(byId.values());
  }

  /** They are stored in order, and then all take effect at once. */
  CompletableFuture<Void> save(StoredToken... changed) {
    return CompletableFuture.allOf(
            Stream.of(changed)
                .map(token -> journal.put(RECORDS + token.getInfo().getId(), token, true))
                .toArray(CompletableFuture<?>[]::new))
        .thenRun(() -> Stream.of(changed).forEach(t -> byId.put(t.getInfo().getId(), t)));
  }

  CompletableFuture<Void> delete(String id) {
    return journal.delete(RECORDS + id, true).thenRun(() -> byId.remove(id));
  }

  static StoredToken stored(Token token, TokenInfo.Builder info) {
    return StoredToken.newBuilder()
        .setInfo(info.setId(token.id()))
        .setSecretSha256(ByteString.copyFrom(token.secretHash()))
        .build();
  }

  private static boolean isLastingAdmin(TokenInfo token) {
    return token.getRole() == Role.ROLE_ADMIN && token.getExpiresMs() == 0;
  }
}
