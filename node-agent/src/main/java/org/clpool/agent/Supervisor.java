package org.clpool.agent;

import com.google.protobuf.ByteString;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.clpool.agent.cards.Cards;
import org.clpool.agent.sandbox.Sandbox;
import org.clpool.agent.session.Entrance;
import org.clpool.agent.session.Offer;
import org.clpool.agent.session.PeerDialer;
import org.clpool.agent.session.Sessions;
import org.clpool.agent.spawn.Spares;
import org.clpool.agent.spawn.WorkerFactory;
import org.clpool.agent.spawn.WorkerProcess;
import org.clpool.proto.Address;
import org.clpool.proto.Heartbeat;
import org.clpool.proto.Host;
import org.clpool.proto.Listener;
import org.clpool.proto.Macs;
import org.clpool.proto.MoveText;
import org.clpool.proto.Preparation;
import org.clpool.proto.ProbedDevice;
import org.clpool.proto.Register;
import org.clpool.proto.Roll;
import org.clpool.proto.Text;
import org.clpool.proto.TicketGate;
import org.clpool.proto.ToAgent;
import org.clpool.proto.UsageBook;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The serving part of an agent. Its one event loop, "the agent's thread", owns the sessions, the
 * spares and every connection that no worker has yet. Other threads call this class.
 */
final class Supervisor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Supervisor.class);
  private static final int INSTANCE_BYTES = 16;
  private static final Duration FAREWELL = Duration.ofSeconds(2);
  private static final long USAGE_SAVE_SECONDS = 5;

  private final AgentConfig config;
  private final BrokerLink broker;
  private final EventLoopGroup group = Listener.eventLoops("agent", 1);
  private final EventLoop loop = group.next();
  private final TicketGate gate = new TicketGate();
  private final PeerDialer peers;
  private final Spares spares;
  private final UsageFile usageFile;
  private final List<Listener> listeners = new ArrayList<>();
  private @Nullable Sessions sessions;
  private String bounds = "";
  private volatile Preparation preparation = Preparation.getDefaultInstance();

  Supervisor(AgentConfig config, Sandbox sandbox, WorkerFactory workers, BrokerLink broker) {
    this.config = config;
    this.broker = broker;
    this.usageFile = new UsageFile(config.stateDir);
    this.peers = new PeerDialer(loop, broker::hurry);
    this.spares =
        new Spares(
            (tenant, cards, idle) -> workers.spare(tenant, cards, idle).prepare(preparation),
            loop,
            config.spares,
            sandbox.support().restoresPriority());
  }

  int weight(String tenant) {
    return gate.share(tenant).getWeight();
  }

  /** Tells the log, and the broker once it serves, how tenants are bounded. */
  synchronized void announce(String bounds) {
    LOG.info("{}", bounds);
    this.bounds = bounds;
  }

  /** See {@link Agent#join}. */
  synchronized CompletableFuture<Void> serve(
      List<ProbedDevice> devices,
      Cards cards,
      List<String> warnings,
      @Nullable WorkerProcess firstSpare) {
    preparation = Exports.practiceAmong(devices).build();
    Sessions.Rules rules =
        new Sessions.Rules(
            new Offer(devices),
            Exports.processors(devices),
            cards,
            config.grace,
            config.maxSessions,
            config.swapping());
    UsageBook usage =
        new UsageBook(usageFile.load(), () -> TimeUnit.NANOSECONDS.toMillis(System.nanoTime()));
    Sessions table = new Sessions(rules, gate, spares, peers, usage, loop, broker::hurry);
    sessions = table;
    var unused =
        loop.scheduleWithFixedDelay(
            () -> usageFile.save(table.unsentUsage()),
            USAGE_SAVE_SECONDS,
            USAGE_SAVE_SECONDS,
            TimeUnit.SECONDS);
    // Only a lease says which cards a tenant may use; a private pool's one tenant may use all.
    Set<Path> files = cards.exportedFiles();
    if (files.isEmpty() || config.isPrivate) {
      loop.execute(() -> spares.expect(AgentConfig.FIRST_TENANT, files, firstSpare));
    }

    Entrance entrance = new Entrance(config.name, gate, table);
    listeners.add(Listener.bind(group, config.listen, entrance));
    Register.Builder register = register().addAllDevices(devices).addAllWarnings(warnings);
    if (config.socketDir != null) {
      Address socket =
          Address.unix(config.socketDir.toAbsolutePath().resolve("node-" + config.name + ".sock"));
      listeners.add(Listener.bind(group, socket, entrance));
      register.setSocketPath(socket.path());
    }
    LOG.info(
        "node {} listens on {} and exports {}",
        config.name,
        listeners.stream().map(l -> l.address().toString()).collect(Collectors.joining(" and ")),
        Exports.describe(devices));
    return broker.start(register.build(), new Orders(table));
  }

  synchronized Address address() {
    return listeners.isEmpty() ? config.listen : listeners.get(0).address();
  }

  /** See {@link Agent#drain}. */
  synchronized CompletableFuture<Void> drain(Duration parkAfter) {
    Sessions table = sessions;
    if (table == null) {
      return CompletableFuture.completedFuture(null);
    }
    var unused = loop.schedule(table::park, parkAfter.toMillis(), TimeUnit.MILLISECONDS);
    return onLoop(table::drain).copy();
  }

  @Override
  public synchronized void close() {
    Sessions table = sessions;
    if (table != null) {
      CompletableFuture<Void> drained = onLoop(table::drain).copy();
      loop.execute(() -> table.endAll("node " + config.name + " was shut down"));
      drained.completeOnTimeout(null, FAREWELL.toMillis(), TimeUnit.MILLISECONDS).join();
      broker.leave(() -> onLoop(table::heartbeat).toBuilder().setLast(true).build());
      usageFile.save(onLoop(table::unsentUsage));
      sessions = null;
    }
    usageFile.close();
    broker.close();
    listeners.forEach(Listener::close);
    listeners.clear();
    peers.close();
    group.shutdownGracefully(0, 0, TimeUnit.SECONDS).awaitUninterruptibly();
  }

  private Register.Builder register() {
    return Register.newBuilder()
        .setName(config.name)
        .setInstance(ByteString.copyFrom(Macs.random(INSTANCE_BYTES)))
        .setAddress(withPort(config.advertise == null ? address() : config.advertise))
        .setPeerAddress(config.peerAdvertise == null ? "" : withPort(config.peerAdvertise))
        .setHost(Host.name())
        .setBounds(bounds)
        .setBootId(Host.bootId())
        .putAllLabels(config.labels);
  }

  private String withPort(Address given) {
    return (given.port() == 0 ? Address.tcp(given.host(), address().port()) : given).toString();
  }

  private <T> T onLoop(Supplier<T> task) {
    return CompletableFuture.supplyAsync(task, loop).join();
  }

  /** Carries the broker's words to the agent's thread, one at a time. */
  private final class Orders implements BrokerLink.Node {
    private final Sessions table;

    Orders(Sessions table) {
      this.table = table;
    }

    @Override
    public Heartbeat heartbeat() {
      return onLoop(table::heartbeat);
    }

    @Override
    public void received(ToAgent message) {
      CompletableFuture.runAsync(() -> obey(message), loop).join();
    }

    private void obey(ToAgent message) {
      switch (message.getKindCase()) {
        case REGISTERED -> {
          gate.registered(message.getRegistered());
          rolled(message.getRegistered().getRoll());
          if (message.getRegistered().getDrained()) {
            logDrained(true);
          }
        }
        case ROLL -> {
          gate.roll(message.getRoll());
          rolled(message.getRoll());
        }
        case END_SESSIONS -> {
          gate.end(message.getEndSessions());
          table.end(message.getEndSessions());
        }
        case DRAIN -> logDrained(message.getDrain().getDrained());
        case MOVED ->
            LOG.info(
                "job {} {}",
                Text.harmless(message.getMoved().getJob()),
                MoveText.of(message.getMoved()));
        default -> LOG.debug("ignored an order of a newer broker");
      }
    }

    private void rolled(Roll roll) {
      if (roll.hasPeers()) {
        peers.allow(roll.getPeers().getAddressesList());
      }
      table.rolled(roll);
    }

    private void logDrained(boolean drained) {
      LOG.info("node {} {}", config.name, drained ? "is drained: no new jobs" : "takes jobs again");
    }
  }
}
