package org.clpool.proto;

import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.List;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/** A P-256 key and its certificate. Trust comes from pinned fingerprints, so none expires. */
public final class Identity {
  private final PrivateKey key;

  /** Its own certificate, then its issuer's. */
  private final List<X509Certificate> chain;

  private Identity(PrivateKey key, List<X509Certificate> chain) {
    this.key = key;
    this.chain = List.copyOf(chain);
  }

  /** A new identity for one session. */
  public static Identity selfSigned() {
    return create("clpool-session", false, null);
  }

  /** A new authority for a pool. */
  public static Identity authority() {
    return create("clpool-authority", true, null);
  }

  /** A new server identity that this authority vouches for. */
  public Identity issue(String name) {
    return create(name, false, this);
  }

  /** Reads what {@link #privateKeyDer} and {@link #certificateDer} gave. */
  public static Identity of(byte[] privateKeyDer, byte[] certificateDer) {
    try {
      return new Identity(
          KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(privateKeyDer)),
          List.of(parse(certificateDer)));
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException("a key or certificate is damaged", e);
    }
  }

  /** PKCS #8. */
  public byte[] privateKeyDer() {
    return key.getEncoded();
  }

  public byte[] certificateDer() {
    try {
      return chain.get(0).getEncoded();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("it was parsed from this encoding", e);
    }
  }

  /** SHA-256 of the certificate. */
  public byte[] fingerprint() {
    return Macs.sha256(certificateDer());
  }

  PrivateKey key() {
    return key;
  }

  List<X509Certificate> chain() {
    return chain;
  }

  private static Identity create(String name, boolean authority, @Nullable Identity issuer) {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      KeyPair pair = generator.generateKeyPair();
      X500Principal subject = new X500Principal("CN=" + name);
      X500Principal signer =
          issuer == null ? subject : issuer.chain.get(0).getSubjectX500Principal();
      byte[] body = CertificateLayout.body(signer, name, pair.getPublic(), authority);
      Signature signature = Signature.getInstance("SHA256withECDSA");
      signature.initSign(issuer == null ? pair.getPrivate() : issuer.key);
      signature.update(body);
      List<X509Certificate> chain = new ArrayList<>();
      chain.add(parse(CertificateLayout.signed(body, signature.sign())));
      if (issuer != null) {
        chain.addAll(issuer.chain);
      }
      return new Identity(pair.getPrivate(), chain);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this JDK cannot make P-256 certificates", e);
    }
  }

  private static X509Certificate parse(byte[] der) throws GeneralSecurityException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
  }
}
