package org.clpool.cli.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.util.NetUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Addresses as people write them. The twin of the shim's settings/address.c. */
public final class Addresses {
  public static final int BROKER_PORT = 7470;
  public static final int AGENT_PORT = 7471;

  private static final int MAX_SOCKET_PATH_BYTES = 107;
  private static final int MAX_HOST_LENGTH = 253;
  private static final Pattern BRACKETED = Pattern.compile("\\[([^\\]]*)\\](?::(.*))?");
  private static final Pattern IPV6 = Pattern.compile("([0-9A-Fa-f:.]+)(%[A-Za-z0-9._-]{1,15})?");

  private Addresses() {}

  /** The canonical addresses of a list that commas or spaces divide. */
  public static List<String> canonicalList(String text, int defaultPort) {
    List<String> addresses = new ArrayList<>();
    for (String piece : text.split(",", -1)) {
      String rest = Text.trim(piece);
      while (!rest.isEmpty()) {
        // A socket's path may hold spaces, so only a comma ends it.
        int end = isUnix(rest) ? rest.length() : 0;
        while (end < rest.length() && !Text.isBlank(rest.charAt(end))) {
          end++;
        }
        addresses.add(canonical(rest.substring(0, end), defaultPort));
        rest = Text.trim(rest.substring(end));
      }
    }
    if (addresses.isEmpty()) {
      throw malformed(text);
    }
    return List.copyOf(addresses);
  }

  /** One address as "host:port", "[ipv6]:port" or "unix:/path". No name is looked up. */
  public static String canonical(String text, int defaultPort) {
    if (TokenFile.resemblesToken(text)) {
      throw malformed(text);
    }
    if (isUnix(text)) {
      return socket(text);
    }
    String rest = Text.lower(text).startsWith("tcp://") ? text.substring("tcp://".length()) : text;
    String host = rest;
    String port = Integer.toString(defaultPort);
    Matcher bracketed = BRACKETED.matcher(rest);
    int colon = rest.indexOf(':');
    boolean ipv6 = bracketed.matches() || colon != rest.lastIndexOf(':');
    if (bracketed.matches()) {
      host = bracketed.group(1);
      port = bracketed.group(2) == null ? port : bracketed.group(2);
    } else if (!ipv6 && colon >= 0) {
      host = rest.substring(0, colon);
      port = rest.substring(colon + 1);
    }
    int number = port.matches("[0-9]{1,5}") ? Integer.parseInt(port) : 0;
    if (number < 1 || number > 65_535 || !(ipv6 ? isIpv6(host) : isHost(host))) {
      throw malformed(text);
    }
    if (ipv6 && !bracketed.matches() && endsLikePort(host)) {
      throw new SettingsException(
          Text.shown(text) + " is ambiguous; write an IPv6 address as [ADDRESS] or [ADDRESS]:PORT");
    }
    return (ipv6 ? "[" + host + "]" : Text.lower(host)) + ":" + number;
  }

  private static boolean isUnix(String text) {
    return Text.lower(text).startsWith("unix:") || text.startsWith("/");
  }

  private static String socket(String text) {
    String path = text.startsWith("/") ? text : text.substring("unix:".length());
    while (path.startsWith("//")) {
      path = path.substring(1);
    }
    if (path.isEmpty()) {
      throw malformed(text);
    }
    if (path.getBytes(UTF_8).length > MAX_SOCKET_PATH_BYTES) {
      throw new SettingsException("a socket's path may have 107 bytes at most; use a shorter one");
    }
    return "unix:" + path;
  }

  private static boolean isIpv6(String host) {
    Matcher parts = IPV6.matcher(host);
    return parts.matches() && NetUtil.isValidIpV6Address(parts.group(1));
  }

  /** Whether "fd00::1:7470" could also be "fd00::1" and a port. */
  private static boolean endsLikePort(String host) {
    int colon = host.lastIndexOf(':');
    return host.substring(colon + 1).matches("[0-9]{4}") && isIpv6(host.substring(0, colon));
  }

  /** Digits alone must be a plain IPv4 address: resolvers disagree on "7470" and "010.1". */
  private static boolean isHost(String host) {
    if (host.matches("[0-9.]*")) {
      return NetUtil.isValidIpV4Address(host) && !host.matches("(.*\\.)?0[0-9].*");
    }
    return host.length() <= MAX_HOST_LENGTH && host.matches("[A-Za-z0-9._-]+");
  }

  private static SettingsException malformed(String text) {
    return new SettingsException(
        Text.shown(text) + " is not an address; write HOST, HOST:PORT, [IPV6]:PORT or unix:PATH");
  }
}
