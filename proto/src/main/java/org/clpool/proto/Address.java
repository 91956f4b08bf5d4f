package org.clpool.proto;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A TCP host and port, or the path of a Unix socket.
 *
 * @param host a name or a numeric address without brackets; empty for a Unix socket
 * @param path empty for TCP
 */
public record Address(String host, int port, String path) {
  public static final int BROKER_PORT = 7470;
  public static final int AGENT_PORT = 7471;

  private static final String UNIX = "unix:";
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_.-]{1,253}");
  private static final Pattern IPV6 =
      Pattern.compile("[0-9A-Fa-f:.]{2,45}(%[A-Za-z0-9_.-]{1,15})?");
  private static final Pattern PORT = Pattern.compile("[0-9]{1,5}");

  public static Address tcp(String host, int port) {
    return new Address(host, port, "");
  }

  public static Address unix(Path path) {
    return new Address("", 0, path.toString());
  }

  /** Reads HOST, HOST:PORT, IPV6, [IPV6], [IPV6]:PORT or unix:PATH. */
  public static Address parse(String written, int defaultPort) {
    String text = written.strip();
    if (text.regionMatches(true, 0, UNIX, 0, UNIX.length())) {
      String path = text.substring(UNIX.length());
      if (path.isEmpty() || path.indexOf(0) >= 0) {
        throw bad(text, "it names no file");
      }
      return new Address("", 0, path);
    }
    String host = text;
    String rest = "";
    int colon = text.indexOf(':');
    if (text.startsWith("[") && text.contains("]")) {
      host = text.substring(1, text.indexOf(']'));
      rest = text.substring(text.indexOf(']') + 1);
    } else if (colon >= 0 && colon == text.lastIndexOf(':')) {
      host = text.substring(0, colon);
      rest = text.substring(colon);
    }
    if (!(host.contains(":") ? IPV6 : NAME).matcher(host).matches()) {
      throw bad(text, host.isEmpty() ? "it has no host" : "that is no host name");
    }
    if (rest.isEmpty()) {
      return tcp(host, defaultPort);
    }
    String port = rest.substring(1);
    if (!rest.startsWith(":") || !PORT.matcher(port).matches() || Integer.parseInt(port) > 65535) {
      throw bad(text, "the port must be a number up to 65535");
    }
    return tcp(host, Integer.parseInt(port));
  }

  /** Whether a link to this peer stays on the machine: a Unix socket, or loopback. */
  public static boolean isLocal(SocketAddress peer) {
    return !(peer instanceof InetSocketAddress inet)
        || (inet.getAddress() != null && inet.getAddress().isLoopbackAddress());
  }

  /** A list as CLPOOL_BROKER has it. */
  public static String join(List<Address> addresses) {
    return addresses.stream().map(Address::toString).collect(Collectors.joining(","));
  }

  public boolean isUnix() {
    return !path.isEmpty();
  }

  /** Whether the host stands for every address of a machine. */
  public boolean isWildcard() {
    return !isUnix() && host.chars().allMatch(c -> c == '0' || c == '.' || c == ':');
  }

  /** Every address of the host. May wait for a name server. */
  public List<InetSocketAddress> resolve() throws UnknownHostException {
    List<InetSocketAddress> all = new ArrayList<>();
    for (InetAddress address : InetAddress.getAllByName(host)) {
      all.add(new InetSocketAddress(address, port));
    }
    return all;
  }

  @Override
  public String toString() {
    return isUnix() ? UNIX + path : (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }

  private static UserException bad(String text, String why) {
    // A token pasted into the wrong place must not reach a log.
    String shown = text.contains(Token.PREFIX) ? "a token" : "'" + Text.harmless(text, 100) + "'";
    return new UserException(
        shown + " is not an address: " + why + ". Write HOST, HOST:PORT, [IPV6]:PORT or unix:PATH");
  }
}
