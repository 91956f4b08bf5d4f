package org.clpool.broker;

import java.nio.file.Path;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.proto.Address;
import org.jspecify.annotations.Nullable;

/**
 * How a broker runs.
 *
 * @param etcd null for a lone broker
 * @param plainDataLinks whether guests and workers talk to workers without TLS
 */
public record BrokerConfig(
    Path stateDir,
    Address listen,
    @Nullable Path socketDir,
    @Nullable Address http,
    @Nullable EtcdConfig etcd,
    boolean plainDataLinks) {

  /** A lone broker with no status page. */
  public static BrokerConfig alone(Path stateDir, Address listen, @Nullable Path socketDir) {
    return new BrokerConfig(stateDir, listen, socketDir, null, null, false);
  }
}
