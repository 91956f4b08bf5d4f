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
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLSocket;

/** Frames over a blocking TCP or Unix socket, where every step has a deadline. */
final class BlockingLink {
  private static final int MAX_MESSAGE_BYTES = 128 << 20;
  private static final Duration SEND_TIMEOUT = Duration.ofSeconds(30);

  /** Closes sockets whose time is up: the one way that also covers writes and Unix sockets. */
  private static final ScheduledThreadPoolExecutor DEADLINES = deadlines();

  private interface Step<T> {
    T run() throws IOException;
  }

  private final Closeable socket;
  private final SocketAddress remote;
  private SocketAddress local;
  private InputStream in = InputStream.nullInputStream();
  private OutputStream out = OutputStream.nullOutputStream();
  private volatile boolean timedOut;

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
      link.in = new ChannelInput(channel);
      link.out = new ChannelOutput(channel);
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

  private <T> T within(Duration timeout, Step<T> step) throws IOException {
    Future<?> deadline =
        DEADLINES.schedule(this::expire, timeout.toMillis(), TimeUnit.MILLISECONDS);
    try {
      return step.run();
    } catch (IOException e) {
      close();
      throw timedOut
          ? new SocketTimeoutException("no answer in " + Text.duration(timeout.toMillis()))
          : e;
    } finally {
      deadline.cancel(false);
    }
  }

  private void expire() {
    timedOut = true;
    close();
  }

  private static ScheduledThreadPoolExecutor deadlines() {
    ScheduledThreadPoolExecutor executor =
        new ScheduledThreadPoolExecutor(
            1,
            task -> {
              Thread thread = new Thread(task, "link-deadlines");
              thread.setDaemon(true);
              return thread;
            });
    executor.setRemoveOnCancelPolicy(true);
    return executor;
  }

  // The streams of java.nio.channels.Channels share one lock in Java 17, so a read blocks writes.
  private static final class ChannelInput extends InputStream {
    private final SocketChannel channel;

    ChannelInput(SocketChannel channel) {
      this.channel = channel;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] bytes, int offset, int size) throws IOException {
      return channel.read(ByteBuffer.wrap(bytes, offset, size));
    }
  }

  private static final class ChannelOutput extends OutputStream {
    private final SocketChannel channel;

    ChannelOutput(SocketChannel channel) {
      this.channel = channel;
    }

    @Override
    public void write(int b) throws IOException {
      write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int size) throws IOException {
      for (ByteBuffer rest = ByteBuffer.wrap(bytes, offset, size); rest.hasRemaining(); ) {
        channel.write(rest);
      }
    }
  }
}
