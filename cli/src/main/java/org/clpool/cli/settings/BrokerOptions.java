package org.clpool.cli.settings;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.clpool.proto.Address;
import org.clpool.proto.AdminReply;
import org.clpool.proto.AdminRequest;
import org.clpool.proto.BrokerConnection;
import org.clpool.proto.Login;
import org.clpool.proto.PoolStatus;
import org.clpool.proto.Token;
import org.clpool.proto.TokenInfo;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags of every command that talks to a broker. */
public final class BrokerOptions {
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(20);

  @Option(
      names = "--broker",
      paramLabel = "HOST:PORT",
      description = "The broker, or a list of them; also unix:PATH (default: CLPOOL_BROKER).")
  private @Nullable String broker;

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "A file with the token (default: CLPOOL_TOKEN_FILE or CLPOOL_TOKEN).")
  private @Nullable String tokenFile;

  /** Whether either flag was given. */
  public boolean isGiven() {
    return broker != null || tokenFile != null;
  }

  /** The settings, with these flags on top. */
  public Settings settings() {
    return HostPool.orClient(
        Settings.load()
            .withFlag(Setting.BROKER, "--broker", broker)
            .withFlag(Setting.TOKEN_FILE, "--token-file", tokenFile));
  }

  public List<Address> brokers() {
    return brokers(settings());
  }

  public static List<Address> brokers(Settings settings) {
    if (settings.brokers().isEmpty()) {
      throw new UserException("no broker is set. Give --broker HOST:PORT, or set CLPOOL_BROKER");
    }
    return settings.brokers().stream().map(b -> Address.parse(b, Address.BROKER_PORT)).toList();
  }

  public Token token() {
    return token(settings());
  }

  public static Token token(Settings settings) {
    return Token.parse(
        settings
            .token()
            .orElseThrow(
                () ->
                    new UserException(
                        "no token is set. Give --token-file FILE, or set CLPOOL_TOKEN_FILE. The"
                            + " first tokens are in the broker's state directory")));
  }

  public PoolStatus status() {
    return ask(AdminRequest.newBuilder().setStatus(AdminRequest.Empty.getDefaultInstance()))
        .getStatus();
  }

  public List<TokenInfo> tokens() {
    return ask(AdminRequest.newBuilder().setListTokens(AdminRequest.Empty.getDefaultInstance()))
        .getTokens()
        .getTokensList();
  }

  /** Sends one operator's request. A refusal is thrown. */
  public AdminReply ask(AdminRequest.Builder request) {
    return ask(request, ANSWER_TIMEOUT);
  }

  /** As {@link #ask(AdminRequest.Builder)}, for an answer that may take long. */
  public AdminReply ask(AdminRequest.Builder request, Duration timeout) {
    Settings settings = HostPool.asAdmin(settings());
    try (BrokerConnection connection =
        BrokerConnection.open(brokers(settings), token(settings), Login.Purpose.PURPOSE_ADMIN)) {
      return connection.call(request.build(), timeout);
    } catch (IOException e) {
      throw UserException.of("the broker did not answer", e);
    }
  }
}
