package org.clpool.agent.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.clpool.agent.link.Link;
import org.clpool.proto.Listener;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

final class PeerDialerTest {
  private final EventLoopGroup group = Listener.eventLoops("test", 1);
  private final EventLoop loop = group.next();
  private final CompletableFuture<Void> asked = new CompletableFuture<>();
  private final PeerDialer dialer = new PeerDialer(loop, () -> asked.complete(null));
  private final ServerSocket server = new ServerSocket(0, 4, InetAddress.getLoopbackAddress());
  private final String address = "127.0.0.1:" + server.getLocalPort();

  PeerDialerTest() throws IOException {}

  @AfterEach
  void close() throws IOException {
    server.close();
    dialer.close();
    group.shutdownGracefully(0, 0, TimeUnit.SECONDS).awaitUninterruptibly();
  }

  @Test
  void dialsNothingButThePoolsNodes() throws IOException {
    assertThat(dial().join()).isEqualTo(Link.NONE);
    server.setSoTimeout(1);
    assertThatThrownBy(server::accept).isInstanceOf(SocketTimeoutException.class);
  }

  @Test
  void waitsForNewsOfANodeThatHasJustJoined() throws IOException {
    CompletableFuture<Integer> socket = dial();
    asked.join();
    loop.execute(() -> dialer.allow(List.of(address)));

    assertThat(socket.join()).isNotNegative();
    server.accept().close();
  }

  @Test
  void reportsANodeThatRefuses() throws IOException {
    server.close();
    loop.execute(() -> dialer.allow(List.of(address)));
    assertThat(dial().join()).isEqualTo(Link.NONE);
  }

  private CompletableFuture<Integer> dial() {
    CompletableFuture<Integer> socket = new CompletableFuture<>();
    loop.execute(() -> dialer.dial(address, socket::complete));
    return socket;
  }
}
