package org.clpool.cli.settings;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say how to reach the etcd that holds a pool's state. */
public final class EtcdOptions {
  @Option(
      names = "--etcd",
      paramLabel = "URL",
      split = ",",
      description = "The etcd cluster that keeps the state, and elects a leader among the brokers.")
  private List<String> etcd = new ArrayList<>();

  @Option(
      names = "--etcd-prefix",
      paramLabel = "PREFIX",
      description = "What this pool's keys in etcd start with (default: ${DEFAULT-VALUE}).")
  private String etcdPrefix = "/clpool/";

  @Option(
      names = "--etcd-ca",
      paramLabel = "FILE",
      description = "The authority to trust for etcd (PEM).")
  private @Nullable Path etcdAuthority;

  @Option(
      names = "--etcd-cert",
      paramLabel = "FILE",
      description = "The certificate to show etcd (PEM).")
  private @Nullable Path etcdCertificate;

  @Option(names = "--etcd-key", paramLabel = "FILE", description = "Its key (PKCS #8, PEM).")
  private @Nullable Path etcdKey;

  /** Null without --etcd. */
  public @Nullable EtcdConfig config() {
    if (!etcd.isEmpty()) {
      return new EtcdConfig(
          etcd.stream().map(EtcdConfig::endpoint).toList(),
          etcdPrefix,
          etcdAuthority,
          etcdCertificate,
          etcdKey);
    }
    if (etcdAuthority != null || etcdCertificate != null || etcdKey != null) {
      throw new UserException("--etcd-ca, --etcd-cert and --etcd-key need --etcd");
    }
    return null;
  }
}
