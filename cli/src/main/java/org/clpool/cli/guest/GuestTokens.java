package org.clpool.cli.guest;

import java.util.List;
import org.clpool.broker.access.Invitations;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.cli.setup.Cdi;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Role;
import org.clpool.proto.TokenInfo;

/** The tokens and invitations that were made for one guest. Its tenant may have others. */
final class GuestTokens {
  // With no flags, as those of `clpool guest` say what the guest gets.
  private final BrokerOptions pool = new BrokerOptions();
  private final String tenant;
  private final String comment;
  private final boolean isInvited;

  GuestTokens(String tenant) {
    this.tenant = tenant;
    comment = Invitations.guestComment(tenant);
    isInvited = true;
  }

  GuestTokens(Cdi device) {
    tenant = device.tenant();
    comment = device.tokenComment();
    isInvited = false;
  }

  List<String> ids() {
    return pool.tokens().stream().filter(this::includes).map(TokenInfo::getId).toList();
  }

  boolean includes(TokenInfo token) {
    return token.getTenant().equals(tenant)
        && (token.getRole() == Role.ROLE_INVITATION
            ? isInvited
            : token.getComment().equals(comment));
  }

  String create() {
    CreateToken.Builder request =
        CreateToken.newBuilder().setRole(Role.ROLE_CLIENT).setTenant(tenant).setComment(comment);
    return pool.ask(AdminRequest.newBuilder().setCreateToken(request)).getToken();
  }

  void revokeAllBut(List<String> kept) {
    for (String id : ids()) {
      if (!kept.contains(id)) {
        pool.ask(AdminRequest.newBuilder().setRevokeToken(id));
        System.out.println("Token " + id + " of tenant " + tenant + " is revoked.");
      }
    }
  }
}
