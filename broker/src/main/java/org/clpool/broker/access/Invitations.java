package org.clpool.broker.access;

import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Macs;
import org.clpool.proto.Role;
import org.clpool.proto.StoredToken;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;

/**
 * Invitations: tokens that can do nothing but get one node or one guest a token of its own. That
 * token expires with the invitation, unless its holder finishes joining. On the broker's thread.
 */
public final class Invitations {
  private static final Duration MAX_LIFETIME = Duration.ofDays(1);

  /** For so long after its end, an invitation's holder is told what became of it. */
  private static final Duration REMEMBERED = Duration.ofDays(7);

  private final Set<String> onTrial = new HashSet<>();
  private final Tokens tokens;
  private final byte[] fingerprint;
  private final LongSupplier wallClockMs;

  public Invitations(PoolKeys keys, Tokens tokens, LongSupplier wallClockMs) {
    this.fingerprint = keys.authority().fingerprint();
    this.tokens = tokens;
    this.wallClockMs = wallClockMs;
  }

  /**
   * The request has the role and the tenant of the token to come, and the invitation's lifetime.
   */
  public CompletableFuture<Token> create(CreateToken request) {
    boolean isGuest = request.getRole() == Role.ROLE_CLIENT;
    if (!isGuest && request.getRole() != Role.ROLE_AGENT) {
      throw Refusals.badRequest("an invitation is for a node or for a guest");
    }
    if (request.getLifetimeMs() <= 0) {
      throw Refusals.badRequest("an invitation cannot expire at once; give it up to a day");
    }
    if (request.getLifetimeMs() > MAX_LIFETIME.toMillis()) {
      throw Refusals.badRequest(
          "an invitation lasts for up to a day; for longer, use `clpool token create`");
    }
    String tenant = isGuest ? Refusals.checkName("guest", request.getTenant()) : "";
    long now = wallClockMs.getAsLong();
    forgetEndedBefore(now - REMEMBERED.toMillis());
    return tokens.issue(
        TokenInfo.newBuilder()
            .setRole(Role.ROLE_INVITATION)
            .setTenant(tenant)
            .setComment(isGuest ? "for guest " + tenant : "for a node")
            .setCreatedMs(now)
            .setExpiresMs(now + request.getLifetimeMs()));
  }

  /** The comment on the token of a guest that has joined. */
  public static String guestComment(String name) {
    return "guest " + name;
  }

  /** The comment on the token of a node that has joined. */
  public static String nodeComment(String name) {
    return "node " + name;
  }

  /** Says what an invitation is for, or refuses it. Only another pool's is unauthenticated. */
  public TokenInfo authenticate(String text) {
    Token token;
    try {
      token = Token.parse(text);
    } catch (UserException e) {
      throw Refusals.forbidden("the invitation is cut short. Copy the whole line again");
    }
    if (!Macs.equal(token.fingerprint(), fingerprint)) {
      throw Refusals.unauthenticated(
          "the invitation is mistyped, or is of another pool. Copy the whole line again");
    }
    StoredToken stored = tokens.find(token);
    if (stored == null) {
      throw Refusals.forbidden(
          "the invitation is mistyped, or was revoked. Copy the whole line again, or get a new one"
              + " with `clpool invite`");
    }
    TokenInfo info = stored.getInfo();
    if (info.getRole() != Role.ROLE_INVITATION) {
      throw Refusals.forbidden("that is a token, not an invitation. Get one with `clpool invite`");
    }
    if (!tokens.isValid(info.getId())) {
      throw Refusals.forbidden(
          "the invitation %s at %s. Get a new one with `clpool invite %s`"
              .formatted(
                  info.getUsed() ? "was already used" : "expired",
                  Text.time(info.getExpiresMs()),
                  isForNode(info) ? "node" : "guest " + info.getTenant()));
    }
    return info;
  }

  /**
   * Makes a token on trial, for the node of this name, or for a guest if that is empty. Unless this
   * throws, the invitation is the caller's until it calls {@link #release}.
   */
  public CompletableFuture<Token> accept(TokenInfo invitation, String node) {
    if (isForNode(invitation) == node.isEmpty()) {
      throw Refusals.badRequest(
          node.isEmpty()
              ? "this invitation is for a node. Give it to `clpool join` on a host with devices"
              : "this invitation is for a guest. Give it to `clpool-join`");
    }
    String comment =
        node.isEmpty()
            ? guestComment(invitation.getTenant())
            : nodeComment(Refusals.checkName("node", node));
    if (!onTrial.add(invitation.getId())) {
      throw Refusals.busy(
          "another machine is joining with this invitation. Get one for each with `clpool invite`");
    }
    return tokens.issue(
        TokenInfo.newBuilder()
            .setRole(node.isEmpty() ? Role.ROLE_CLIENT : Role.ROLE_AGENT)
            .setTenant(invitation.getTenant())
            .setComment(comment)
            .setCreatedMs(wallClockMs.getAsLong())
            .setExpiresMs(invitation.getExpiresMs()));
  }

  /** The invitation ends first, so that no crash leaves it usable beside a lasting token. */
  public CompletableFuture<Void> finish(TokenInfo invitation, Token token) {
    StoredToken open = tokens.record(invitation.getId());
    StoredToken tried = tokens.find(token);
    if (open == null || tried == null) {
      throw Refusals.forbidden("the token was revoked meanwhile. Ask for a new invitation");
    }
    StoredToken.Builder used = open.toBuilder();
    used.getInfoBuilder().setUsed(true).setExpiresMs(wallClockMs.getAsLong());
    StoredToken.Builder lasting = tried.toBuilder();
    lasting.getInfoBuilder().clearExpiresMs();
    return tokens.save(used.build(), lasting.build());
  }

  public void release(TokenInfo invitation) {
    onTrial.remove(invitation.getId());
  }

  private static boolean isForNode(TokenInfo invitation) {
    return invitation.getTenant().isEmpty();
  }

  private void forgetEndedBefore(long wallMs) {
    for (StoredToken token : tokens.records()) {
      TokenInfo info = token.getInfo();
      if (info.getRole() == Role.ROLE_INVITATION && info.getExpiresMs() < wallMs) {
        var unused = tokens.delete(info.getId());
      }
    }
  }
}
