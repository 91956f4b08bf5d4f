package org.clpool.broker.access;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.clpool.proto.Role;
import org.clpool.proto.StoredAccess;
import org.clpool.proto.StoredToken;
import org.clpool.proto.TokenInfo;

/** Puts a running pool's tokens and tenants back as a backup has them. */
public final class Restoration {
  private Restoration() {}

  /** The caller's own token stays, so that the pool is never without an administrator. */
  public static CompletableFuture<Void> apply(
      StoredAccess backup, TokenInfo caller, Tokens tokens, Tenants tenants) {
    List<StoredToken> wanted =
        backup.getTokensList().stream().filter(token -> isRestored(token, caller)).toList();
    Set<String> ids =
        wanted.stream()
            .map(token -> Refusals.checkName("token", token.getInfo().getId()))
            .collect(Collectors.toSet());
    List<CompletableFuture<Void>> changes = new ArrayList<>();
    changes.add(tenants.replaceAll(backup.getTenantsList()));
    changes.add(tokens.save(wanted.toArray(StoredToken[]::new)));
    for (StoredToken token : tokens.records()) {
      if (isRestored(token, caller) && !ids.contains(token.getInfo().getId())) {
        changes.add(tokens.delete(token.getInfo().getId()));
      }
    }
    return CompletableFuture.allOf(changes.toArray(CompletableFuture<?>[]::new));
  }

  /** An invitation must not work twice, and a job's token lives with its job. */
  private static boolean isRestored(StoredToken token, TokenInfo caller) {
    TokenInfo info = token.getInfo();
    return info.getRole() != Role.ROLE_INVITATION
        && info.getJob().isEmpty()
        && !info.getId().equals(caller.getId());
  }
}
