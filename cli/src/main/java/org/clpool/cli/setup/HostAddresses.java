package org.clpool.cli.setup;

import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.clpool.proto.Address;
import org.clpool.proto.UserException;

/** The addresses by which other machines may reach this host. */
final class HostAddresses {
  private HostAddresses() {}

  /** Whether only this host can reach the address, as it is written. */
  static boolean isLocal(Address address) {
    return address.isUnix() || address.host().matches("localhost|127\\.[0-9.]+|::1");
  }

  /** Those of IPv4 if there are any, and the one with the default route first. */
  static List<String> list() {
    try {
      List<String> routes = Files.readAllLines(Path.of("/proc/net/route"));
      List<NetworkInterface> links = Collections.list(NetworkInterface.getNetworkInterfaces());
      links.sort(
          Comparator.comparing(
              link -> routes.stream().noneMatch(r -> r.startsWith(link.getName() + "\t00000000"))));
      List<InetAddress> all = new ArrayList<>();
      for (NetworkInterface link : links) {
        if (link.isUp()) {
          all.addAll(Collections.list(link.getInetAddresses()));
        }
      }
      all.removeIf(address -> address.isLoopbackAddress() || address.isLinkLocalAddress());
      if (all.stream().anyMatch(Inet4Address.class::isInstance)) {
        all.removeIf(address -> !(address instanceof Inet4Address));
      }
      return all.stream().map(address -> address.getHostAddress().replaceAll("%.*", "")).toList();
    } catch (IOException e) {
      throw UserException.of("cannot list this host's addresses", e);
    }
  }
}
