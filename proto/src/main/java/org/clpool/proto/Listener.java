package org.clpool.proto;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;

/** A listening TCP or Unix socket. */
public final class Listener implements AutoCloseable {
  private static final int MAX_SOCKET_PATH_BYTES = 107;

  private final Channel channel;
  private final Address address;

  private Listener(Channel channel, Address address) {
    this.channel = channel;
    this.address = address;
  }

  /** Daemon threads that serve sockets through epoll. */
  public static EventLoopGroup eventLoops(String name, int threads) {
    return new MultiThreadIoEventLoopGroup(
        threads, new DefaultThreadFactory(name, true), EpollIoHandler.newFactory());
  }

  /**
   * Starts listening, or throws a {@link UserException}. Call it off the group's threads.
   *
   * @param child a sharable handler that is added to each accepted channel
   */
  public static Listener bind(EventLoopGroup group, Address address, ChannelHandler child) {
    ServerBootstrap server = new ServerBootstrap().group(group).childHandler(child);
    try {
      return address.isUnix() ? bindUnix(server, address) : bindTcp(server, address);
    } catch (UnknownHostException e) {
      throw new UserException("cannot listen on " + address + ": the host name is unknown", e);
    } catch (IOException e) {
      throw UserException.of("cannot listen on " + address, e);
    }
  }

  /** Where it listens, with the real port in place of port 0. */
  public Address address() {
    return address;
  }

  /** Stops accepting, and removes a Unix socket's file. Accepted connections stay. */
  @Override
  public void close() {
    channel.close().awaitUninterruptibly();
  }

  private static Listener bindTcp(ServerBootstrap server, Address address) throws IOException {
    server
        .channel(EpollServerSocketChannel.class)
        .option(ChannelOption.SO_REUSEADDR, true)
        .childOption(ChannelOption.TCP_NODELAY, true);
    Channel channel = await(server, address, address.resolve().get(0));
    int port = ((InetSocketAddress) channel.localAddress()).getPort();
    return new Listener(channel, Address.tcp(address.host(), port));
  }

  private static Listener bindUnix(ServerBootstrap server, Address address) throws IOException {
    if (address.path().getBytes(UTF_8).length > MAX_SOCKET_PATH_BYTES) {
      throw new IOException("a socket's path has at most 107 bytes; choose a shorter directory");
    }
    Path path = Path.of(address.path());
    Files.createDirectories(PrivateFiles.parent(path));
    removeStaleSocket(path);
    server.channel(EpollServerDomainSocketChannel.class);
    Channel channel = await(server, address, new DomainSocketAddress(address.path()));
    // Callers prove who they are, and a container's users are not the host's.
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-rw-rw-"));
    return new Listener(channel, address);
  }

  private static void removeStaleSocket(Path path) throws IOException {
    if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    if (!Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
        .isOther()) {
      throw new IOException("a file that is no socket is in the way");
    }
    try {
      SocketChannel.open(UnixDomainSocketAddress.of(path)).close();
    } catch (ConnectException nobodyListens) {
      Files.delete(path);
      return;
    }
    throw new IOException("the socket is in use. Stop its server, or choose another --socket-dir");
  }

  private static Channel await(ServerBootstrap server, Address address, SocketAddress local) {
    ChannelFuture bound = server.bind(local).awaitUninterruptibly();
    if (bound.isSuccess()) {
      return bound.channel();
    }
    // Netty gives the errno only as text, in the words of the locale.
    String why = UserException.describe(bound.cause());
    if (why.contains("(-98)") || why.contains("in use")) {
      why = "the port is in use. Stop the program that has it (see `ss -ltnp`), or choose another";
    } else if (why.contains("(-99)") || why.contains("Cannot assign")) {
      why = "this machine has no such address. Choose one of its own, or 0.0.0.0 for all";
    } else if (why.contains("(-13)") || why.contains("Permission denied")) {
      why = "permission denied" + (address.isUnix() ? "" : ". Choose a port above 1023");
    }
    throw new UserException("cannot listen on " + address + ": " + why, bound.cause());
  }
}
