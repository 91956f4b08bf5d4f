package org.clpool.proto;

import com.google.protobuf.MessageLite;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLSocket;

/** Frames over a blocking TCP or Unix socket, where every step has a deadline. */
final class BlockingLink {
  private static final int MAX_MESSAGE_BYTES = 128 << 20;
  private static final Duration SEND_TIMEOUT = Duration.ofSeconds(30);

  private interface Step<T> {
    T run() throws IOException;
  }

  private final Closeable socket;
  private final SocketAddress remote;
  private SocketAddress local;
  private InputStream in = InputStream.nullInputStream();
  private OutputStream out = OutputStream.nullOutputStream();

  private BlockingLink(Closeable socket, SocketAddress remote) {
    this.socket = socket;
    this.remote = remote;
    this.local = remote;
  }

  static BlockingLink dial(Address address, Duration timeout) throws IOException {
    if (address.isUnix()) {
      SocketChannel channel = SocketChannel.open(StandardProtocolFamily.UNIX);
      BlockingLink link = new BlockingLink(channel, UnixDomainSocketAddress.of(address.path()));
      link.within(timeout, () -> channel.connect(link.remote));
      link.in = Channels.newInputStream(new Unlocked(channel));
      link.out = Channels.newOutputStream(new Unlocked(channel));
      return link;
    }
    IOException failure = new IOException("the host has no address");
    for (InetSocketAddress remote : address.resolve()) {
      Socket socket = new Socket(Proxy.NO_PROXY);
      try {
        socket.setTcpNoDelay(true);
        socket.connect(remote, (int) timeout.toMillis());
        BlockingLink link = new BlockingLink(socket, remote);
        link.local = socket.getLocalSocketAddress();
        link.in = socket.getInputStream();
        link.out = socket.getOutputStream();
        return link;
      } catch (IOException e) {
        socket.close();
        failure = e;
      }
    }
    throw failure;
  }

  boolean isLocal() {
    return Address.isLocal(remote);
  }

  SocketAddress localAddress() {
    return local;
  }

  /** Call before any other thread has the link. */
  void startTls(byte[] fingerprint, Duration timeout) throws IOException {
    if (!(socket instanceof Socket plain)) {
      throw new IOException("it wants TLS on a Unix socket");
    }
    SSLSocket tls =
        (SSLSocket)
            Tls.pinnedSockets(fingerprint)
                .getSocketFactory()
                .createSocket(plain, null, plain.getPort(), true);
    tls.setEnabledProtocols(new String[] {Tls.PROTOCOL});
    within(
        timeout,
        () -> {
          tls.startHandshake();
          return true;
        });
    in = tls.getInputStream();
    out = tls.getOutputStream();
  }

  synchronized void send(MessageLite message) throws IOException {
    within(
        SEND_TIMEOUT,
        () -> {
          out.write(Frames.encode(message));
          return true;
        });
  }

  /** Under TLS too, this ends the bare stream. */
  synchronized void stopSending() throws IOException {
    if (socket instanceof SocketChannel channel) {
      channel.shutdownOutput();
    } else {
      ((Socket) socket).shutdownOutput();
    }
  }

  byte[] receive(Duration timeout) throws IOException {
    return within(timeout, () -> Frames.read(in, MAX_MESSAGE_BYTES));
  }

  void close() {
    try {
      socket.close();
    } catch (IOException ignored) {
      // The descriptor is gone either way.
    }
  }

  /**
   * Closes the socket when the time is up: the one way that also covers writes and Unix sockets.
   */
  private <T> T within(Duration timeout, Step<T> step) throws IOException {
    CompletableFuture<Boolean> isLate = new CompletableFuture<>();
    var unused =
        isLate
            .completeOnTimeout(true, timeout.toMillis(), TimeUnit.MILLISECONDS)
            .thenAccept(
                late -> {
                  if (late) {
                    close();
                  }
                });
    try {
      return step.run();
    } catch (IOException e) {
      close();
      throw isLate.getNow(false)
          ? new SocketTimeoutException("no answer in " + Text.duration(timeout.toMillis()))
          : e;
    } finally {
      isLate.complete(false);
    }
  }

  /** Java 17's streams over a SocketChannel itself share one lock, so that a read blocks writes. */
  private record Unlocked(SocketChannel channel) implements ByteChannel {
    @Override
    public int read(ByteBuffer into) throws IOException {
      return channel.read(into);
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
      return channel.write(from);
    }

    @Override
    public boolean isOpen() {
      return channel.isOpen();
    }

    @Override
    public void close() throws IOException {
      channel.close();
    }
  }
}
