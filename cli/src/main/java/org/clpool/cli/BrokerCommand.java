package org.clpool.cli;

import static org.clpool.cli.settings.Values.tcp;

import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.clpool.broker.Broker;
import org.clpool.broker.BrokerConfig;
import org.clpool.cli.settings.EtcdOptions;
import org.clpool.proto.Address;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** `clpool broker`. */
@Command(
    name = "broker",
    description = {
      "Keep a pool's catalogue and tokens, and place its jobs.",
      "The first start writes agent.token, client.token and admin.token into the state directory."
    })
final class BrokerCommand implements Callable<Integer> {
  private static final int HTTP_PORT = 7472;

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "Where to serve; 0.0.0.0 serves other hosts too (default: ${DEFAULT-VALUE}).")
  private String listen = "127.0.0.1:" + Address.BROKER_PORT;

  @Option(
      names = "--state-dir",
      paramLabel = "DIR",
      required = true,
      description = "This broker's own directory, for keys, tokens, tenants and jobs.")
  private Path stateDir = Path.of("");

  @Option(
      names = "--socket-dir",
      paramLabel = "DIR",
      description = "Also serve DIR/broker.sock, for programs and containers on this host.")
  private @Nullable Path socketDir;

  @Option(
      names = "--http",
      paramLabel = "HOST:PORT",
      description = "Serve /healthz, and to the admin token /metrics and a live page.")
  private @Nullable String http;

  @Option(
      names = "--unencrypted-data-links",
      description =
          "For a trusted network: no TLS on the links that carry programs' data. They are still"
              + " authenticated, and tokens still travel under TLS.")
  private boolean unencryptedDataLinks;

  @Mixin private EtcdOptions etcd = new EtcdOptions();

  @Override
  public Integer call() throws InterruptedException {
    BrokerConfig config =
        new BrokerConfig(
            stateDir,
            tcp("--listen", listen, Address.BROKER_PORT),
            socketDir,
            http == null ? null : tcp("--http", http, HTTP_PORT),
            etcd.config(),
            unencryptedDataLinks);
    CountDownLatch stop = new CountDownLatch(1);
    try (Broker broker = Broker.start(config)) {
      Signals.onStop(stop::countDown);
      // A guest behind NAT or a tunnel asks for TLS on loopback too.
      broker.rehearseTls();
      stop.await();
      return 0;
    }
  }
}
