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

  public static Builder builder(Path stateDir) {
    return new Builder(stateDir);
  }

  /** Starts from a lone broker on loopback, at the default port. */
  public static final class Builder {
    private final Path stateDir;
    private Address listen = Address.tcp("127.0.0.1", Address.BROKER_PORT);
    private @Nullable Path socketDir;
    private @Nullable Address http;
    private @Nullable EtcdConfig etcd;
    private boolean plainDataLinks;

    private Builder(Path stateDir) {
      this.stateDir = stateDir;
    }

    public Builder listen(Address listen) {
      this.listen = listen;
      return this;
    }

    public Builder socketDir(@Nullable Path socketDir) {
      this.socketDir = socketDir;
      return this;
    }

    public Builder http(@Nullable Address http) {
      this.http = http;
      return this;
    }

    public Builder etcd(@Nullable EtcdConfig etcd) {
      this.etcd = etcd;
      return this;
    }

    public Builder plainDataLinks(boolean plainDataLinks) {
      this.plainDataLinks = plainDataLinks;
      return this;
    }

    public BrokerConfig build() {
      return new BrokerConfig(stateDir, listen, socketDir, http, etcd, plainDataLinks);
    }
  }
}
