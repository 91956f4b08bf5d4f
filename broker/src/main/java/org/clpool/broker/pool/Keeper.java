package org.clpool.broker.pool;

import org.clpool.broker.access.Refusals;
import org.clpool.proto.KeepJob;
import org.clpool.proto.TokenInfo;

/** Stands in the waiting line for a scheduler, in the name of the tenant that it asks for. */
public final class Keeper implements Holder {
  private static final int MAX_NAME_LENGTH = 128;

  private final TokenInfo token;
  private final String name;

  public Keeper(TokenInfo administrator, KeepJob request) {
    name = request.getName();
    if (name.length() > MAX_NAME_LENGTH || !name.matches("\\p{Graph}+")) {
      throw Refusals.badRequest("a kept job's name is 1 to 128 visible ASCII characters");
    }
    token =
        administrator.toBuilder()
            .setTenant(Refusals.checkName("tenant", request.getTenant()))
            .build();
  }

  @Override
  public TokenInfo token() {
    return token;
  }

  @Override
  public String keptAs() {
    return name;
  }

  @Override
  public void dismiss() {
    // It lets go of the job as soon as that is stored, and has no link to close.
  }
}
