package org.clpool.worker.transport;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslProvider;
import java.util.function.Supplier;
import org.clpool.proto.Identity;
import org.clpool.proto.Tls;
import org.jspecify.annotations.Nullable;

/** TLS with one session's key. Any thread may call. */
public final class SessionTls {
  /** BoringSSL. The JDK's ciphers are slow until the JIT has optimized them. */
  private static final SslProvider PROVIDER = SslProvider.OPENSSL;

  private final Supplier<Identity> identity;
  private @Nullable SslContext server;

  /** Asks for the key only when it is first needed, as many sessions never use TLS. */
  public SessionTls(Supplier<Identity> identity) {
    this.identity = identity;
  }

  /** For the client of a server whose certificate has this SHA-256. */
  public static SslContext client(byte[] fingerprint) {
    return Tls.pinnedClient(fingerprint, PROVIDER);
  }

  synchronized SslContext server() {
    if (server == null) {
      server = Tls.server(identity.get(), PROVIDER);
    }
    return server;
  }
}
