package org.clpool.worker.link;

import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import org.clpool.proto.Identity;
import org.clpool.proto.Tls;
import org.jspecify.annotations.Nullable;

/** Starts TLS on sockets, with one session's key. Any thread may call. */
public final class SessionTls {
  private final byte[] privateKey;
  private final byte[] certificate;
  private @Nullable SslContext server;

  /** Takes a PKCS #8 key and a certificate, both DER, and reads them when first needed. */
  public SessionTls(byte[] privateKey, byte[] certificate) {
    this.privateKey = privateKey.clone();
    this.certificate = certificate.clone();
  }

  /** Shakes hands as the server. */
  public Connection accept(Socket socket) throws IOException {
    return start(server(), socket);
  }

  /** Shakes hands as the client of a server whose certificate has this SHA-256. */
  public static Connection connect(Socket socket, byte[] fingerprint) throws IOException {
    return start(Tls.pinnedClient(fingerprint), socket);
  }

  private static Connection start(SslContext context, Socket socket) throws IOException {
    TlsConnection connection =
        new TlsConnection(socket, context.newEngine(UnpooledByteBufAllocator.DEFAULT));
    connection.shakeHands();
    return connection;
  }

  private synchronized SslContext server() {
    if (server == null) {
      server = Tls.server(Identity.of(privateKey, certificate));
    }
    return server;
  }
}
