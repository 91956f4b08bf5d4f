package org.clpool.worker.link;

import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.util.function.Supplier;
import org.clpool.proto.Identity;
import org.clpool.proto.Tls;
import org.jspecify.annotations.Nullable;

/** Starts TLS on sockets, with one session's key. Any thread may call. */
public final class SessionTls {
  /** BoringSSL. The JDK's ciphers are fast only under a compiler that workers do without. */
  private static final SslProvider PROVIDER = SslProvider.OPENSSL;

  private final Supplier<Identity> identity;
  private @Nullable SslContext server;

  /** Asks for the key only when it is first needed, as many sessions never use TLS. */
  public SessionTls(Supplier<Identity> identity) {
    this.identity = identity;
  }

  /** Shakes hands as the server. */
  public Connection accept(Socket socket) throws IOException {
    return start(server(), socket);
  }

  /** Shakes hands as the client of a server whose certificate has this SHA-256. */
  public static Connection connect(Socket socket, byte[] fingerprint) throws IOException {
    return start(Tls.pinnedClient(fingerprint, PROVIDER), socket);
  }

  private static Connection start(SslContext context, Socket socket) throws IOException {
    TlsConnection connection =
        new TlsConnection(socket, context.newEngine(UnpooledByteBufAllocator.DEFAULT));
    connection.shakeHands();
    return connection;
  }

  private synchronized SslContext server() {
    if (server == null) {
      server = Tls.server(identity.get(), PROVIDER);
    }
    return server;
  }
}
