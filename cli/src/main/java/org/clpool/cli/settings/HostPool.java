package org.clpool.cli.settings;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.clpool.proto.Address;

/**
 * The pool of this host's packaged broker. Whoever can read its tokens needs no settings for it.
 */
public final class HostPool {
  public static final Path STATE = Path.of("/var/lib/clpool/broker");
  public static final Path SOCKETS = Path.of("/run/clpool");
  public static final Address SOCKET = Address.unix(SOCKETS.resolve("broker.sock"));
  public static final Path CLIENT_TOKEN = STATE.resolve("client.token");
  public static final Path ADMIN_TOKEN = STATE.resolve("admin.token");

  private static final String ORIGIN = "this host's broker";

  private HostPool() {}

  /** The settings, with this pool in them if they name no broker and no token. */
  static Settings orClient(Settings settings) {
    return settings.origin(Setting.BROKER).isEmpty()
            && tokenOrigin(settings).isEmpty()
            && Files.isReadable(CLIENT_TOKEN)
        ? settings
            .withFlag(Setting.BROKER, ORIGIN, SOCKET.toString())
            .withFlag(Setting.TOKEN_FILE, ORIGIN, CLIENT_TOKEN.toString())
        : settings;
  }

  /** The settings with this pool's admin token, unless the caller has chosen a token. */
  static Settings asAdmin(Settings settings) {
    boolean isDefault =
        tokenOrigin(settings)
            .filter(origin -> origin.equals(ORIGIN) || origin.startsWith("/etc/clpool/clpool.conf"))
            .isPresent();
    return isDefault
            && Files.isReadable(ADMIN_TOKEN)
            && BrokerOptions.token(settings).isOfSamePool(Values.tokenIn(ADMIN_TOKEN))
        ? settings.withFlag(Setting.TOKEN_FILE, ORIGIN, ADMIN_TOKEN.toString())
        : settings;
  }

  private static Optional<String> tokenOrigin(Settings settings) {
    return settings.origin(Setting.TOKEN_FILE).or(() -> settings.origin(Setting.TOKEN));
  }
}
