package org.clpool.agent.session;

import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.unix.UnixChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import org.clpool.agent.link.Link;
import org.clpool.proto.Address;
import org.clpool.proto.Text;
import org.clpool.proto.UserException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects to other nodes for workers, which cannot open sockets. It dials only addresses that the
 * broker has named, so a tenant cannot reach the node's network through it. All calls come on the
 * agent's thread.
 */
public final class PeerDialer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeerDialer.class);
  private static final int TIMEOUT_MILLIS = 2500;
  private static final int RESOLVERS = 4;
  private static final int MAX_LOOKUPS = 256;

  private final EventLoop loop;
  private final Runnable askBroker;

  /** Name servers block. A look-up that finds no room is dropped, and its dial times out. */
  private final ThreadPoolExecutor resolvers =
      new ThreadPoolExecutor(
          RESOLVERS,
          RESOLVERS,
          1,
          TimeUnit.MINUTES,
          new ArrayBlockingQueue<>(MAX_LOOKUPS),
          new DefaultThreadFactory("resolver", true),
          new ThreadPoolExecutor.DiscardPolicy());

  /**
   * Dials to addresses that may be of nodes which have just joined. Sessions bound their number.
   */
  private final List<Dial> unknown = new ArrayList<>();

  private Set<String> nodes = Set.of();

  /**
   * @param askBroker brings news of the pool's nodes soon, if there is any
   */
  public PeerDialer(EventLoop loop, Runnable askBroker) {
    this.loop = loop;
    this.askBroker = askBroker;
    resolvers.allowCoreThreadTimeOut(true);
  }

  /** Sets the peer addresses of the pool's nodes. */
  public void allow(List<String> addresses) {
    nodes = Set.copyOf(addresses);
    for (Dial dial : List.copyOf(unknown)) {
      if (nodes.contains(dial.address)) {
        unknown.remove(dial);
        resolvers.execute(dial::resolve);
      }
    }
  }

  /** Calls {@code result} once: with a socket that lasts for that call, or {@link Link#NONE}. */
  void dial(String address, IntConsumer result) {
    Dial dial = new Dial(address, result);
    var unused = loop.schedule(dial::expire, TIMEOUT_MILLIS, TimeUnit.MILLISECONDS);
    if (nodes.contains(address)) {
      resolvers.execute(dial::resolve);
    } else {
      unknown.add(dial);
      askBroker.run();
    }
  }

  @Override
  public void close() {
    resolvers.shutdownNow();
  }

  private final class Dial {
    private final String address;
    private final IntConsumer result;
    private boolean finished;

    Dial(String address, IntConsumer result) {
      this.address = address;
      this.result = result;
    }

    /** On a resolver's thread. */
    void resolve() {
      try {
        List<InetSocketAddress> targets = Address.parse(address, Address.AGENT_PORT).resolve();
        loop.execute(() -> connect(targets, 0));
      } catch (UnknownHostException | UserException e) {
        loop.execute(() -> fail("its name is unknown"));
      }
    }

    void expire() {
      fail(unknown.remove(this) ? "it is no node of this pool" : "it does not answer");
    }

    private void connect(List<InetSocketAddress> targets, int index) {
      ChannelFuture connecting =
          new Bootstrap()
              .group(loop)
              .channel(EpollSocketChannel.class)
              .option(ChannelOption.AUTO_READ, false)
              .option(ChannelOption.TCP_NODELAY, true)
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, TIMEOUT_MILLIS / targets.size())
              .handler(new ChannelInboundHandlerAdapter())
              .connect(targets.get(index));
      connecting.addListener(
          done -> {
            if (done.isSuccess()) {
              finish(((UnixChannel) connecting.channel()).fd().intValue());
              var unused = connecting.channel().close();
            } else if (index + 1 < targets.size() && !finished) {
              connect(targets, index + 1);
            } else {
              fail(UserException.describe(done.cause()));
            }
          });
    }

    private void fail(String why) {
      if (!finished) {
        LOG.info("cannot reach peer {}: {}", Text.harmless(address, 100), why);
        finish(Link.NONE);
      }
    }

    private void finish(int socket) {
      if (!finished) {
        finished = true;
        result.accept(socket);
      }
    }
  }
}
