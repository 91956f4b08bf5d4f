package org.clpool.worker.transport;

import io.netty.channel.Channel;
import io.netty.channel.ChannelException;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.epoll.EpollTcpInfo;
import io.netty.channel.unix.Errors;
import io.netty.channel.unix.Socket;
import io.netty.channel.unix.UnixChannel;
import java.io.EOFException;
import java.io.IOException;
import org.clpool.worker.os.Native;

/** Makes channels of the connected, non-blocking sockets that the supervisor hands over. */
final class Sockets {
  // Little waits unsent in the kernel, where a small reply could not overtake it.
  private static final long UNSENT_BYTES = 2 << 20;
  private static final int KEEP_ALIVE_SECONDS = 5;
  private static final int KEEP_ALIVE_PROBES = 3;
  private static final int SOL_SOCKET = 1;
  private static final int SO_DOMAIN = 39;
  private static final int AF_UNIX = 1;

  private Sockets() {}

  /** Takes over the descriptor. Call it inside the loop. */
  static UnixChannel adopt(int descriptor, Loop loop) throws IOException {
    UnixChannel channel;
    try {
      boolean unix = new Socket(descriptor).getIntOpt(SOL_SOCKET, SO_DOMAIN) == AF_UNIX;
      channel = unix ? new EpollDomainSocketChannel(descriptor) : tcp(descriptor);
    } catch (IOException | ChannelException e) {
      Native.close(descriptor);
      throw new IOException("cannot take over a socket: " + e.getMessage(), e);
    }
    // After a write has failed there may still be bytes to read, Leaving perhaps.
    channel.config().setAutoClose(false);
    loop.register(channel);
    if (!channel.isActive()) {
      close(channel);
      throw new EOFException("the other end closed the connection");
    }
    return channel;
  }

  /** Closes at once, with no farewell of TLS that could wait for the other end. */
  static void close(Channel channel) {
    channel.unsafe().close(channel.newPromise());
  }

  /** Whether the other end closed or reset the connection. Silence is neither. */
  static boolean isHangUp(Throwable cause) {
    return cause instanceof EOFException
        || (cause instanceof Errors.NativeIoException failed
            && (failed.expectedErr() == Errors.ERRNO_ECONNRESET_NEGATIVE
                || failed.expectedErr() == Errors.ERRNO_EPIPE_NEGATIVE));
  }

  /** For how long TCP has been asking the other host again without an answer. */
  static long unansweredMillis(Channel channel) {
    if (!(channel instanceof EpollSocketChannel tcp)) {
      return 0;
    }
    EpollTcpInfo info = tcp.tcpInfo();
    return info.retransmits() > 1 || info.probes() > 1 ? info.lastAckRecv() : 0;
  }

  private static UnixChannel tcp(int descriptor) {
    EpollSocketChannel channel = new EpollSocketChannel(descriptor);
    channel
        .config()
        .setTcpNoDelay(true)
        .setTcpNotSentLowAt(UNSENT_BYTES)
        .setTcpKeepIdle(KEEP_ALIVE_SECONDS)
        .setTcpKeepIntvl(KEEP_ALIVE_SECONDS)
        .setTcpKeepCnt(KEEP_ALIVE_PROBES)
        .setKeepAlive(true);
    return channel;
  }
}
