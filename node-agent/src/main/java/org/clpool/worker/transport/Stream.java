package org.clpool.worker.transport;

import io.netty.channel.ChannelException;
import io.netty.channel.epoll.AbstractEpollStreamChannel;
import io.netty.channel.epoll.EpollChannelConfig;
import io.netty.channel.unix.Errors;
import io.netty.channel.unix.Socket;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.clpool.worker.os.Native;

/**
 * A connected, non-blocking socket that the supervisor has handed over. One class serves TCP and
 * Unix sockets, so code that the warm-up has had compiled for the one holds for the other.
 */
final class Stream extends AbstractEpollStreamChannel {
  // Little waits unsent in the kernel, where a small reply could not overtake it.
  private static final int UNSENT_BYTES = 2 << 20;
  // A wake-up for each packet costs more than its copy. With a higher mark, copying starts late.
  private static final int LEAST_WAKE_MARK = 64 << 10;
  private static final int MOST_WAKE_MARK = 256 << 10;
  private static final int KEEP_ALIVE_SECONDS = 5;
  private static final int KEEP_ALIVE_PROBES = 3;

  private static final int SOL_SOCKET = 1;
  private static final int SO_RCVLOWAT = 18;
  private static final int SO_DOMAIN = 39;
  private static final int AF_UNIX = 1;
  private static final int SOL_TCP = 6;
  private static final int TCP_KEEPIDLE = 4;
  private static final int TCP_KEEPINTVL = 5;
  private static final int TCP_KEEPCNT = 6;
  private static final int TCP_INFO = 11;
  private static final int TCP_NOTSENT_LOWAT = 25;
  // Where struct tcp_info has these.
  private static final int RETRANSMITS = 2;
  private static final int PROBES = 3;
  private static final int LAST_ACK_RECEIVED = 56;

  private final EpollChannelConfig config = new EpollChannelConfig(this) {};
  private final Socket options;
  private final boolean isTcp;
  private int wakeMark;

  private Stream(Socket socket, boolean isTcp) {
    super(socket.intValue());
    options = socket;
    this.isTcp = isTcp;
    // After a write has failed there may still be bytes to read, Leaving perhaps.
    config.setAutoClose(false);
  }

  /** Takes over the descriptor. Call it inside the loop. */
  static Stream adopt(int descriptor, Loop loop) throws IOException {
    Stream stream;
    try {
      Socket socket = new Socket(descriptor);
      boolean isTcp = socket.getIntOpt(SOL_SOCKET, SO_DOMAIN) != AF_UNIX;
      if (isTcp) {
        tune(socket);
      }
      stream = new Stream(socket, isTcp);
    } catch (IOException | ChannelException e) {
      Native.close(descriptor);
      throw new IOException("cannot take over a socket: " + e.getMessage(), e);
    }
    loop.register(stream);
    if (!stream.isActive()) {
      stream.closeAtOnce();
      throw new EOFException("the other end closed the connection");
    }
    return stream;
  }

  /** Whether the other end closed or reset the connection. Silence is neither. */
  static boolean isHangUp(Throwable cause) {
    return cause instanceof EOFException
        || (cause instanceof Errors.NativeIoException failed
            && (failed.expectedErr() == Errors.ERRNO_ECONNRESET_NEGATIVE
                || failed.expectedErr() == Errors.ERRNO_EPIPE_NEGATIVE));
  }

  @Override
  public EpollChannelConfig config() {
    return config;
  }

  /** Whether it is a Unix socket or on loopback. */
  boolean isLocal() {
    return !isTcp
        || (remoteAddress() instanceof InetSocketAddress other
            && other.getAddress().isLoopbackAddress());
  }

  /** Lets up to so many bytes gather before they wake the reader. They must be sure to come. */
  void expect(int bytes) throws IOException {
    int mark = bytes < LEAST_WAKE_MARK ? 0 : Math.min(bytes, MOST_WAKE_MARK);
    if (isTcp && mark != wakeMark && isOpen()) {
      options.setIntOpt(SOL_SOCKET, SO_RCVLOWAT, mark);
      wakeMark = mark;
    }
  }

  /** Closes with no farewell of TLS, which could wait for the other end. */
  void closeAtOnce() {
    unsafe().close(newPromise());
  }

  /** For how long TCP has been asking the other host again without an answer. */
  long unansweredMillis() throws IOException {
    if (!isTcp) {
      return 0;
    }
    ByteBuffer info = ByteBuffer.allocate(LAST_ACK_RECEIVED + Integer.BYTES);
    options.getRawOpt(SOL_TCP, TCP_INFO, info);
    boolean asksAgain =
        Byte.toUnsignedInt(info.get(RETRANSMITS)) > 1 || Byte.toUnsignedInt(info.get(PROBES)) > 1;
    return asksAgain ? info.order(ByteOrder.nativeOrder()).getInt(LAST_ACK_RECEIVED) : 0;
  }

  private static void tune(Socket tcp) throws IOException {
    tcp.setTcpNoDelay(true);
    tcp.setIntOpt(SOL_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES);
    tcp.setIntOpt(SOL_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
    tcp.setIntOpt(SOL_TCP, TCP_KEEPINTVL, KEEP_ALIVE_SECONDS);
    tcp.setIntOpt(SOL_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
    tcp.setKeepAlive(true);
  }
}
