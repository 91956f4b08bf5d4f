package org.clpool.cli.settings;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.clpool.proto.Address;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;

/** The values of flags that are no settings, but are written in the same way. */
public final class Values {
  private Values() {}

  /** Bytes from "4096", "4G" or "1.5 GiB". */
  public static long size(String flag, String text) {
    return Settings.none()
        .withFlag(Setting.MIN_MEMORY, flag, text)
        .number(Setting.MIN_MEMORY)
        .orElseThrow();
  }

  /** A time from "30s", "1.5 min" or "1h30m". */
  public static Duration duration(String flag, String text) {
    return Settings.none().withFlag(Setting.WAIT, flag, text).duration(Setting.WAIT).orElseThrow();
  }

  /** The token in a file that someone may have saved or edited. */
  public static Token tokenIn(Path file) {
    Settings named =
        Settings.none().withFlag(Setting.TOKEN_FILE, "the token file", file.toString());
    return Token.parse(named.token().orElseThrow());
  }

  public static Address tcp(String flag, String text, int defaultPort) {
    Address address = Address.parse(text, defaultPort);
    if (address.isUnix()) {
      throw new UserException(flag + " takes HOST:PORT; for a Unix socket use --socket-dir");
    }
    return address;
  }

  /** Each broker of a list as "host:port", "[ipv6]:port" or "unix:path". */
  public static List<String> parseBrokers(String text) {
    return brokers(Parser.check(Setting.BROKER, text, ""));
  }

  public static List<Address> brokerAddresses(String text) {
    return parseBrokers(text).stream().map(b -> Address.parse(b, Address.BROKER_PORT)).toList();
  }

  static List<String> brokers(Parser.Value list) {
    return List.of(Parser.local(list.bytes()).split(",", -1));
  }
}
