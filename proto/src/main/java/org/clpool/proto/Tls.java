package org.clpool.proto;

import com.google.protobuf.ByteString;
import io.netty.channel.Channel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** TLS 1.3, trusting one fingerprint in place of host names and the system's authorities. */
public final class Tls {
  static final String PROTOCOL = "TLSv1.3";

  private Tls() {}

  /** Gives the TLS handler at the head of a pipeline Greeting.tls_hello, which may be empty. */
  public static void feed(Channel channel, ByteString hello) {
    if (!hello.isEmpty()) {
      channel
          .pipeline()
          .fireChannelRead(channel.alloc().ioBuffer().writeBytes(hello.asReadOnlyByteBuffer()))
          .fireChannelReadComplete();
    }
  }

  public static SslContext server(Identity identity) {
    return server(identity, SslProvider.JDK);
  }

  public static SslContext server(Identity identity, SslProvider provider) {
    return build(
        SslContextBuilder.forServer(identity.key(), identity.chain())
            .sslProvider(provider)
            // Without one, all of the system's authorities are read and kept.
            .trustManager(new Pin(identity.fingerprint())));
  }

  /** Accepts a server whose certificate, or whose certificate's issuer, has this fingerprint. */
  public static SslContext pinnedClient(byte[] fingerprint) {
    return pinnedClient(fingerprint, SslProvider.JDK);
  }

  public static SslContext pinnedClient(byte[] fingerprint, SslProvider provider) {
    return build(
        SslContextBuilder.forClient()
            .sslProvider(provider)
            .endpointIdentificationAlgorithm(null)
            .trustManager(new Pin(fingerprint)));
  }

  /** As {@link #pinnedClient}, for blocking sockets. */
  public static SSLContext pinnedSockets(byte[] fingerprint) {
    try {
      SSLContext context = SSLContext.getInstance(PROTOCOL);
      context.init(null, new TrustManager[] {new Pin(fingerprint)}, null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK has no " + PROTOCOL, e);
    }
  }

  private static SslContext build(SslContextBuilder builder) {
    try {
      return builder.protocols(PROTOCOL).build();
    } catch (SSLException e) {
      throw new IllegalStateException("cannot set up " + PROTOCOL, e);
    }
  }

  static final class Pin implements X509TrustManager {
    private final byte[] fingerprint;

    Pin(byte[] fingerprint) {
      this.fingerprint = fingerprint.clone();
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String authType)
        throws CertificateException {
      if (chain.length < 1
          || chain.length > 2
          || !Macs.equal(Macs.sha256(chain[chain.length - 1].getEncoded()), fingerprint)) {
        throw new CertificateException("its certificate has another fingerprint");
      }
      if (chain.length == 2) {
        // The authority's certificate is public: anyone can send it after one of their own.
        try {
          chain[0].verify(chain[1].getPublicKey());
        } catch (GeneralSecurityException e) {
          throw new CertificateException("the pool's authority did not sign its certificate", e);
        }
      }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String authType)
        throws CertificateException {
      throw new CertificateException("callers have no certificates");
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }
}
