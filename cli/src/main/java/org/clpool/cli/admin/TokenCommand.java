package org.clpool.cli.admin;

import com.google.gson.JsonObject;
import java.util.List;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.access.Tokens;
import org.clpool.broker.http.StatusJson;
import org.clpool.cli.settings.BrokerOptions;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Role;
import org.clpool.proto.Text;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** `clpool token`. */
@Command(
    name = "token",
    description = "Create, list and revoke tokens. Needs the admin token.",
    subcommands = TokenCommand.Create.class)
public final class TokenCommand {
  @Command(name = "create", description = "Print a new token. The broker keeps only its hash.")
  static final class Create implements Runnable {
    @Mixin private BrokerOptions pool = new BrokerOptions();

    @Option(
        names = "--role",
        paramLabel = "ROLE",
        description = "client runs jobs, agent registers nodes, admin operates (default: client).")
    private String role = "client";

    @Option(
        names = "--tenant",
        paramLabel = "NAME",
        description = "Whose jobs and limits it shares (default: default). Any name will do.")
    private String tenant = "";

    @Option(
        names = "--expires",
        paramLabel = "DURATION",
        description = "When it and its jobs end, as in 12h or 30d (default: never).")
    private String expires = "never";

    @Option(names = "--comment", paramLabel = "TEXT", description = "A note for `token list`.")
    private String comment = "";

    @Override
    public void run() {
      Role named =
          PoolKeys.ROLES.stream()
              .filter(known -> Tokens.word(known).equalsIgnoreCase(role))
              .findFirst()
              .orElseThrow(() -> new UserException("--role is client, agent or admin"));
      CreateToken.Builder request =
          CreateToken.newBuilder()
              .setRole(named)
              .setTenant(tenant)
              .setLifetimeMs(Amounts.millis("--expires", expires))
              .setComment(comment);
      System.out.println(pool.ask(AdminRequest.newBuilder().setCreateToken(request)).getToken());
    }
  }

  @Command(name = "list", description = "List the tokens, without their secrets.")
  void list(@Mixin BrokerOptions pool, @Mixin JsonOption json) {
    List<TokenInfo> tokens = pool.tokens();
    json.print(() -> StatusJson.array(tokens, TokenCommand::json), () -> print(tokens));
  }

  @Command(name = "revoke", description = "Revoke a token, and end its jobs and sessions.")
  void revoke(
      @Mixin BrokerOptions pool,
      @Parameters(paramLabel = "ID", description = "Its id, from `clpool token list`.")
          String text) {
    String id = text.contains(".") ? Token.parse(text).id() : text;
    pool.ask(AdminRequest.newBuilder().setRevokeToken(id));
    System.out.println("Token " + id + " is revoked.");
  }

  private static JsonObject json(TokenInfo token) {
    JsonObject json = new JsonObject();
    json.addProperty("id", token.getId());
    json.addProperty("role", Tokens.word(token.getRole()));
    json.addProperty("tenant", token.getTenant().isEmpty() ? null : token.getTenant());
    json.addProperty("created", Text.time(token.getCreatedMs()));
    json.addProperty("expires", token.getExpiresMs() == 0 ? null : Text.time(token.getExpiresMs()));
    json.addProperty("comment", token.getComment());
    return json;
  }

  private static void print(List<TokenInfo> tokens) {
    Table table = new Table("ID", "ROLE", "TENANT", "CREATED", "EXPIRES", "COMMENT");
    for (TokenInfo token : tokens) {
      long expires = token.getExpiresMs();
      String over = expires <= System.currentTimeMillis() ? " (expired)" : "";
      table.row(
          token.getId(),
          Tokens.word(token.getRole()),
          token.getTenant(),
          Text.time(token.getCreatedMs()),
          expires == 0 ? "never" : Text.time(expires) + over,
          token.getComment());
    }
    table.print();
  }
}
