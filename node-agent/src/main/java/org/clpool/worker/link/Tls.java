package org.clpool.worker.link;

import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.FingerprintTrustManagerFactory;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.HexFormat;
import java.util.List;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Starts TLS 1.3 on sockets, with one session's key. Any thread may call. */
public final class Tls {
  private static final String PROTOCOL = "TLSv1.3";
  // The fastest first, as bulk data passes here.
  private static final List<String> CIPHERS =
      List.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384");

  private final byte[] privateKey;
  private final byte[] certificate;
  private @Nullable SslContext server;

  /** Takes a PKCS #8 key and a certificate, both DER, and reads them when first needed. */
  public Tls(byte[] privateKey, byte[] certificate) {
    this.privateKey = privateKey.clone();
    this.certificate = certificate.clone();
  }

  /** Shakes hands as the server. */
  public Connection accept(Socket socket) throws IOException {
    return start(server(), socket);
  }

  /** Shakes hands as the client of a server whose certificate has this SHA-256. */
  public static Connection connect(Socket socket, byte[] fingerprint) throws IOException {
    SslContextBuilder client = SslContextBuilder.forClient();
    try {
      client.trustManager(
          FingerprintTrustManagerFactory.builder("SHA-256")
              .fingerprints(HexFormat.of().formatHex(fingerprint))
              .build());
    } catch (IllegalArgumentException e) {
      throw new SSLException("the other worker's fingerprint is no SHA-256", e);
    }
    return start(finish(client.endpointIdentificationAlgorithm(null)), socket);
  }

  private static Connection start(SslContext context, Socket socket) throws IOException {
    TlsConnection connection =
        new TlsConnection(socket, context.newEngine(UnpooledByteBufAllocator.DEFAULT));
    connection.shakeHands();
    return connection;
  }

  private synchronized SslContext server() throws SSLException {
    if (server == null) {
      try {
        X509Certificate own =
            (X509Certificate)
                CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(certificate));
        PrivateKey key =
            KeyFactory.getInstance(own.getPublicKey().getAlgorithm())
                .generatePrivate(new PKCS8EncodedKeySpec(privateKey));
        server = finish(SslContextBuilder.forServer(key, own));
      } catch (GeneralSecurityException e) {
        throw new SSLException("the session's key or certificate cannot be read", e);
      }
    }
    return server;
  }

  private static SslContext finish(SslContextBuilder builder) throws SSLException {
    return builder.protocols(PROTOCOL).ciphers(CIPHERS).build();
  }
}
