package org.clpool.broker.store;

import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;

/**
 * How to reach etcd.
 *
 * @param prefix starts the name of each of this pool's keys
 * @param authority PEM file of the authority that signed the members' certificates
 * @param certificate PEM file of this broker's certificate, which goes with {@code key}
 */
public record EtcdConfig(
    List<URI> endpoints,
    String prefix,
    @Nullable Path authority,
    @Nullable Path certificate,
    @Nullable Path key) {
  private static final int DEFAULT_PORT = 2379;

  public EtcdConfig {
    if ((certificate == null) != (key == null)) {
      throw new UserException("--etcd-cert and --etcd-key go together");
    }
    if (endpoints.stream().map(URI::getScheme).distinct().count() != 1) {
      throw new UserException("--etcd needs addresses that are all http:// or all https://");
    }
    if ((authority != null || key != null) && endpoints.get(0).getScheme().equals("http")) {
      throw new UserException("certificates for etcd need https:// addresses in --etcd");
    }
    prefix = prefix.endsWith("/") ? prefix : prefix + "/";
  }

  /** Reads [http[s]://]HOST[:PORT]. */
  public static URI endpoint(String written) {
    String text = written.strip();
    try {
      URI uri = new URI(text.contains("://") ? text : "http://" + text);
      if (uri.getHost() == null || !List.of("http", "https").contains(uri.getScheme())) {
        throw new URISyntaxException(text, "no scheme or host");
      }
      int port = uri.getPort() < 0 ? DEFAULT_PORT : uri.getPort();
      return new URI(uri.getScheme(), null, uri.getHost(), port, null, null, null);
    } catch (URISyntaxException e) {
      throw new UserException(
          "'" + Text.harmless(text) + "' is not an address of etcd; write http://HOST:2379", e);
    }
  }
}
