package org.clpool.broker.access;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.clpool.broker.store.Store;
import org.clpool.proto.Identity;
import org.clpool.proto.Macs;
import org.clpool.proto.Role;
import org.clpool.proto.StoredKeys;
import org.clpool.proto.StoredToken;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;

/** The pool's authority and secret, and all that is derived from them. Immutable. */
public final class PoolKeys {
  /** The roles that get a token when a pool is made. */
  public static final List<Role> ROLES =
      List.of(Role.ROLE_AGENT, Role.ROLE_CLIENT, Role.ROLE_ADMIN);

  private static final int FORMAT = 1;
  private static final int SECRET_BYTES = 32;

  private final Identity authority;
  private final byte[] secret;

  private PoolKeys(Identity authority, byte[] secret) {
    this.authority = authority;
    this.secret = secret;
  }

  /** Reads the store's keys, after making the pool if there is none yet. */
  public static PoolKeys open(Store store, long nowMs) throws IOException {
    byte[] stored = store.keys();
    if (stored == null) {
      store.create(new PoolKeys(Identity.authority(), Macs.random(SECRET_BYTES)).records(nowMs));
      stored = store.keys();
    }
    return parse(stored == null ? new byte[0] : stored);
  }

  /** Reads the record {@link Store#KEYS}, or throws a {@link UserException}. */
  public static PoolKeys parse(byte[] stored) {
    try {
      StoredKeys keys = StoredKeys.parseFrom(stored);
      if (keys.getFormat() > FORMAT) {
        throw new UserException(
            "the broker's state has format "
                + keys.getFormat()
                + ", and this clpool reads up to "
                + FORMAT
                + "; upgrade clpool");
      }
      if (keys.getSecret().size() != SECRET_BYTES) {
        throw new IOException("the secret is cut short");
      }
      return new PoolKeys(
          Identity.of(
              keys.getAuthorityKey().toByteArray(), keys.getAuthorityCertificate().toByteArray()),
          keys.getSecret().toByteArray());
    } catch (IOException | IllegalArgumentException e) {
      throw new UserException("the broker's record 'keys' is damaged; restore it from a backup", e);
    }
  }

  public Identity authority() {
    return authority;
  }

  /** Derived, so that every broker of a pool can write the same three files. */
  public Token firstToken(Role role) {
    byte[] seed = Macs.mac(secret, "token", new byte[] {(byte) role.getNumber()});
    return Token.of(seed, authority.fingerprint());
  }

  /** With the token in it, an agent cannot learn the key of a node that has another token. */
  public byte[] nodeKey(String node, String tokenId) {
    return Macs.mac(secret, "node", (node + "/" + tokenId).getBytes(UTF_8));
  }

  public byte[] claimMac(String job) {
    return Macs.mac(secret, "claim", job.getBytes(UTF_8));
  }

  private List<Store.Change> records(long nowMs) {
    List<Store.Change> records = new ArrayList<>();
    for (Role role : ROLES) {
      TokenInfo.Builder info =
          TokenInfo.newBuilder()
              .setRole(role)
              .setTenant(role == Role.ROLE_AGENT ? "" : Tenants.DEFAULT)
              .setComment(Tokens.word(role) + ".token")
              .setCreatedMs(nowMs);
      StoredToken token = Tokens.stored(firstToken(role), info);
      records.add(
          new Store.Change(Tokens.RECORDS + token.getInfo().getId(), token.toByteArray(), true));
    }
    StoredKeys keys =
        StoredKeys.newBuilder()
            .setFormat(FORMAT)
            .setAuthorityKey(ByteString.copyFrom(authority.privateKeyDer()))
            .setAuthorityCertificate(ByteString.copyFrom(authority.certificateDer()))
            .setSecret(ByteString.copyFrom(secret))
            .build();
    records.add(new Store.Change(Store.KEYS, keys.toByteArray(), true));
    return records;
  }
}
