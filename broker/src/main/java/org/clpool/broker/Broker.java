package org.clpool.broker;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.clpool.broker.access.PoolKeys;
import org.clpool.broker.http.StatusServer;
import org.clpool.broker.net.Switchboard;
import org.clpool.broker.pool.Clock;
import org.clpool.broker.pool.Pool;
import org.clpool.broker.store.DirectoryStore;
import org.clpool.broker.store.EtcdConfig;
import org.clpool.broker.store.EtcdStore;
import org.clpool.broker.store.Journal;
import org.clpool.broker.store.Records;
import org.clpool.broker.store.Store;
import org.clpool.proto.Address;
import org.clpool.proto.CreateToken;
import org.clpool.proto.Host;
import org.clpool.proto.Listener;
import org.clpool.proto.Role;
import org.clpool.proto.StoredTerm;
import org.clpool.proto.Tls;
import org.clpool.proto.Token;
import org.clpool.proto.UserException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running broker, in its own process or inside another.
 *
 * <p>One thread serves every socket and owns the pool. Only the store's writes, TLS handshakes and
 * the election run elsewhere.
 */
public final class Broker implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Broker.class);
  static final String TERM = "term";
  private static final long ETCD_START_MS = 30_000;

  /** Undoes the start, last step first. */
  private final Deque<Runnable> teardown;

  private final BrokerConfig config;
  private final StateDirectory directory;
  private final Store store;
  private final PoolKeys keys;
  private final EventLoop thread;
  private final ExecutorService writer;
  private final ExecutorService handshakes;
  private final Switchboard switchboard;
  private Address address;
  private @Nullable Address socketAddress;
  private @Nullable Address httpAddress;
  private @Nullable SslContext tls;
  private volatile @Nullable Election election;

  private Broker(BrokerConfig config, Deque<Runnable> teardown) throws IOException {
    this.config = config;
    this.teardown = teardown;
    address = config.listen();
    directory = StateDirectory.open(config.stateDir());
    teardown.push(directory::close);
    store = openStore();
    keys = openKeys(store, directory);
    directory.publish(keys);
    writer = Executors.newSingleThreadExecutor(new DefaultThreadFactory("broker-store", true));
    teardown.push(writer::shutdown);
    // Its queue is bounded by the lobby.
    handshakes = Executors.newSingleThreadExecutor(new DefaultThreadFactory("broker-tls", true));
    teardown.push(handshakes::shutdown);
    EventLoopGroup group = Listener.eventLoops("broker", 1);
    teardown.push(() -> group.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly());
    thread = group.next();
    switchboard = new Switchboard(this::newTlsHandler, Clock.SYSTEM);
  }

  /** Returns when it listens; a lone broker then also serves. Throws a {@link UserException}. */
  public static Broker start(BrokerConfig config) {
    Deque<Runnable> teardown = new ArrayDeque<>();
    try {
      Broker broker = new Broker(config, teardown);
      broker.serve();
      return broker;
    } catch (IOException e) {
      teardown.forEach(Runnable::run);
      throw UserException.of("cannot use the state directory " + config.stateDir(), e);
    } catch (RuntimeException e) {
      teardown.forEach(Runnable::run);
      throw e;
    }
  }

  /** With the real port in place of port 0. */
  public Address address() {
    return address;
  }

  /** The Unix socket of a broker that was given a socket directory. */
  public Address socketAddress() {
    return Objects.requireNonNull(socketAddress, "the broker has no socket directory");
  }

  /** The status server of a broker that was given an address for it. */
  public Address httpAddress() {
    return Objects.requireNonNull(httpAddress, "the broker has no HTTP address");
  }

  public Path tokenFile(Role role) {
    return directory.tokenFile(role);
  }

  /** Stops serving. Running jobs go on, and the next start knows them. */
  @Override
  public void close() {
    synchronized (teardown) {
      while (!teardown.isEmpty()) {
        teardown.pop().run();
      }
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The ticks end with the thread.
  private void serve() throws IOException {
    if (!config.listen().host().matches("127\\..*|::1|localhost")) {
      rehearseTls();
    }
    if (!(store instanceof EtcdStore)) {
      teardown.push(this::endTerm);
      beginTerm();
    }
    address = listen(config.listen(), switchboard.acceptor());
    Path socketDir = config.socketDir();
    if (socketDir != null) {
      Path socket = socketDir.toAbsolutePath().resolve("broker.sock");
      socketAddress = listen(Address.unix(socket), switchboard.acceptor());
    }
    Address http = config.http();
    if (http != null) {
      httpAddress = listen(http, new StatusServer(switchboard, this::isHealthy).acceptor());
      LOG.info("status page at http://{}/", httpAddress);
    }
    thread.scheduleWithFixedDelay(this::tick, Pool.TICK_MS, Pool.TICK_MS, TimeUnit.MILLISECONDS);
    if (config.plainDataLinks()) {
      LOG.warn("data links are not encrypted: the network can read and change programs' data");
    }
    LOG.info(
        "broker listening on {}{}", address, socketAddress == null ? "" : " and " + socketAddress);
    if (store instanceof EtcdStore etcd) {
      standForElection(etcd);
    }
  }

  private void standForElection(EtcdStore etcd) {
    Election standing =
        new Election(
            etcd,
            Host.name() + " " + address,
            new Election.Candidate() {
              @Override
              public void beginTerm() throws IOException {
                Broker.this.beginTerm();
              }

              @Override
              public void endTerm() {
                Broker.this.endTerm();
              }
            });
    election = standing;
    teardown.push(standing::close);
    standing.start();
  }

  private void beginTerm() throws IOException {
    Records records = new Records(store.load());
    long term =
        1 + records.all(TERM, StoredTerm.parser()).stream().mapToLong(StoredTerm::getNumber).sum();
    byte[] next = StoredTerm.newBuilder().setNumber(term).build().toByteArray();
    store.apply(List.of(new Store.Change(TERM, next, true)));
    Journal journal = new Journal(store, writer, thread);
    Pool pool =
        onThread(
            () -> new Pool(keys, records, journal, Clock.SYSTEM, term, config.plainDataLinks()));
    replaceLostAdminToken(pool);
    thread.submit(() -> switchboard.beginTerm(pool)).syncUninterruptibly();
  }

  private void endTerm() {
    thread.submit(switchboard::endTerm).syncUninterruptibly();
    CompletableFuture.runAsync(() -> {}, writer).join();
  }

  /** The way back in for whoever owns the state directory. */
  private void replaceLostAdminToken(Pool pool) throws IOException {
    if (Files.notExists(tokenFile(Role.ROLE_ADMIN))) {
      CreateToken request =
          CreateToken.newBuilder().setRole(Role.ROLE_ADMIN).setComment("admin.token").build();
      Token token = onThread(() -> pool.tokens().create(request)).join();
      directory.write(Role.ROLE_ADMIN, token);
      LOG.info("admin.token was missing; wrote the new token {}", token.id());
    }
  }

  private Address listen(Address where, ChannelHandler acceptor) {
    Listener listener = Listener.bind(thread, where, acceptor);
    teardown.push(listener::close);
    return listener.address();
  }

  private void tick() {
    try {
      switchboard.tick();
    } catch (RuntimeException e) {
      LOG.error("the broker's timer failed; please report this", e);
    }
  }

  private boolean isHealthy() {
    Election standing = election;
    return standing == null || standing.reachesEtcd();
  }

  /** Made on first use, as a pool on one host never needs it. */
  private synchronized SslContext tls() {
    if (tls == null) {
      tls = Tls.server(keys.authority().issue("clpool-broker"));
    }
    return tls;
  }

  private SslHandler newTlsHandler(Channel channel) {
    // The lobby has the deadline.
    return unhurried(tls().newHandler(channel.alloc(), handshakes));
  }

  /**
   * A first handshake loads so many classes that a shim, which waits 2 s, could give up. A broker
   * that serves other hosts rehearses one before it listens; one on loopback if this is called.
   */
  public void rehearseTls() {
    SslContext pinned = Tls.pinnedClient(keys.authority().fingerprint());
    EmbeddedChannel server =
        new EmbeddedChannel(unhurried(tls().newHandler(ByteBufAllocator.DEFAULT)));
    EmbeddedChannel client =
        new EmbeddedChannel(unhurried(pinned.newHandler(ByteBufAllocator.DEFAULT)));
    while (!client.outboundMessages().isEmpty()) {
      server.writeInbound(client.<Object>readOutbound());
      while (!server.outboundMessages().isEmpty()) {
        client.writeInbound(server.<Object>readOutbound());
      }
    }
    server.finishAndReleaseAll();
    client.finishAndReleaseAll();
  }

  private static SslHandler unhurried(SslHandler handler) {
    handler.setHandshakeTimeoutMillis(0);
    return handler;
  }

  private <T> T onThread(Supplier<T> task) {
    return thread.submit(task::get).syncUninterruptibly().getNow();
  }

  private Store openStore() {
    EtcdConfig cluster = config.etcd();
    if (cluster == null) {
      return new DirectoryStore(StateDirectory.records(config.stateDir()));
    }
    EtcdStore etcd = new EtcdStore(cluster);
    teardown.push(etcd::close);
    return etcd;
  }

  /** etcd may be starting too, so it gets some time. */
  private static PoolKeys openKeys(Store store, StateDirectory directory) throws IOException {
    long deadline = Clock.SYSTEM.nowMs() + ETCD_START_MS;
    for (boolean first = true; ; first = false) {
      try {
        if (store.keys() == null) {
          directory.requireNoPool();
        }
        return PoolKeys.open(store, Clock.SYSTEM.wallMs());
      } catch (IOException e) {
        if (!(store instanceof EtcdStore)) {
          throw e;
        }
        if (first) {
          LOG.warn("waiting for etcd ({})", e.getMessage());
        }
        if (Clock.SYSTEM.nowMs() >= deadline || Thread.currentThread().isInterrupted()) {
          throw new UserException(e.getMessage() + ". Check --etcd, and that etcd has a quorum", e);
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(500));
      }
    }
  }
}
