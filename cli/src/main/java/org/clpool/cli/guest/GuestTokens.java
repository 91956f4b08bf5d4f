package org.clpool.cli.guest;

import java.util.List;
import org.clpool.broker.access.Invitations;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Role;
import org.clpool.proto.TokenInfo;

/** The tokens and invitations that were made for one guest. Its tenant may have others. */
final class GuestTokens {
  // With no flags, as those of `clpool guest` say what the guest gets.
  private final BrokerOptions pool = new BrokerOptions();
  private final String tenant;

  GuestTokens(String tenant) {
    this.tenant = tenant;
  }

  List<String> ids() {
    return pool
        .ask(AdminRequest.newBuilder().setListTokens(AdminRequest.Empty.getDefaultInstance()))
        .getTokens()
        .getTokensList()
        .stream()
        .filter(token -> token.getTenant().equals(tenant))
        .filter(
            token ->
                token.getRole() == Role.ROLE_INVITATION
                    || token.getComment().equals(Invitations.guestComment(tenant)))
        .map(TokenInfo::getId)
        .toList();
  }

  String create() {
    CreateToken.Builder request =
        CreateToken.newBuilder()
            .setRole(Role.ROLE_CLIENT)
            .setTenant(tenant)
            .setComment(Invitations.guestComment(tenant));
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
