package org.clpool.broker.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.ssl.SslHandler;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.clpool.broker.access.Refusals;
import org.clpool.broker.pool.Clock;
import org.clpool.broker.pool.Pool;
import org.jspecify.annotations.Nullable;

/** The broker's connections, and the pool that they reach while it leads. On its one thread. */
public final class Switchboard {
  private static final int MAX_CONNECTIONS_PER_TOKEN = 16_384;

  private final Map<String, Set<Connection>> byToken = new HashMap<>();
  private final Lobby lobby;
  private final Clock clock;
  private final Function<Channel, SslHandler> tls;
  private @Nullable Pool pool;
  private long refusedLogins;
  private long quietUntilMs = Long.MIN_VALUE;

  public Switchboard(Function<Channel, SslHandler> tls, Clock clock) {
    this.tls = tls;
    this.clock = clock;
    this.lobby = new Lobby(clock);
  }

  /** For each accepted socket. */
  public ChannelHandler acceptor() {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        if (channel instanceof EpollSocketChannel) {
          watchForSilence(channel);
        }
        lobby.enter(channel);
        Connection.serve(Switchboard.this, channel);
      }
    };
  }

  /** Null while another broker leads. */
  public @Nullable Pool pool() {
    return pool;
  }

  public void beginTerm(Pool pool) {
    this.pool = pool;
  }

  /** Hangs up on all, without telling the pool: its jobs belong to the next term now. */
  public void endTerm() {
    pool = null;
    byToken.values().stream().flatMap(Set::stream).toList().forEach(Connection::abandon);
  }

  public void tick() {
    lobby.tick();
    Pool serving = pool;
    if (serving == null) {
      return;
    }
    serving.tick();
    for (Map.Entry<String, Set<Connection>> token : List.copyOf(byToken.entrySet())) {
      if (!serving.tokens().isValid(token.getKey())) {
        List.copyOf(token.getValue()).forEach(Connection::expel);
      }
    }
  }

  public Lobby lobby() {
    return lobby;
  }

  public SslHandler newTlsHandler(Channel channel) {
    return tls.apply(channel);
  }

  public long refusedLogins() {
    return refusedLogins;
  }

  public void countRefusedLogin() {
    refusedLogins++;
  }

  /** At most one a second, so that a stranger cannot fill the log. */
  boolean mayLogRefusal() {
    if (clock.nowMs() < quietUntilMs) {
      return false;
    }
    quietUntilMs = clock.nowMs() + 1000;
    return true;
  }

  void loggedIn(String tokenId, Connection connection) {
    Set<Connection> connections = byToken.computeIfAbsent(tokenId, id -> new HashSet<>());
    if (connections.size() >= MAX_CONNECTIONS_PER_TOKEN) {
      throw Refusals.busy("this token has " + MAX_CONNECTIONS_PER_TOKEN + " connections already");
    }
    connections.add(connection);
  }

  void closed(String tokenId, Connection connection) {
    Set<Connection> connections = byToken.get(tokenId);
    if (connections != null && connections.remove(connection) && connections.isEmpty()) {
      byToken.remove(tokenId);
    }
  }

  /** A holder says nothing for days, so the kernel asks, and gives up after the grace period. */
  private static void watchForSilence(Channel channel) {
    channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
    channel.config().setOption(EpollChannelOption.TCP_KEEPIDLE, 5);
    channel.config().setOption(EpollChannelOption.TCP_KEEPINTVL, 3);
    channel.config().setOption(EpollChannelOption.TCP_USER_TIMEOUT, 35_000);
  }
}
