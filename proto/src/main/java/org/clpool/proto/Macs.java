package org.clpool.proto;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The keys and proofs that handshake.proto and agent.proto define. */
public final class Macs {
  private static final String HMAC = "HmacSHA256";
  private static final SecureRandom RANDOM = new SecureRandom();

  private Macs() {}

  /** LeasedNode.key. */
  public static byte[] ticketKey(byte[] nodeKey, byte[] ticket) {
    return mac(nodeKey, "ticket", ticket);
  }

  /** Proof.mac. */
  public static byte[] clientProof(byte[] key, byte[] challenge, byte[] greeting) {
    return mac(key, "client", challenge, greeting);
  }

  /** Preamble.early_proof. */
  public static byte[] earlyProof(byte[] key, byte[] nonce, byte[] tlsHello) {
    return mac(key, "early", nonce, tlsHello);
  }

  /** AdmissionReply.mac. */
  public static byte[] agentProof(byte[] key, byte[] challenge, byte[] greeting, byte[] admission) {
    return mac(key, "agent", challenge, greeting, admission);
  }

  /** Hello.secret. */
  public static byte[] sessionSecret(byte[] key, byte[] sessionId) {
    return mac(key, "session", sessionId);
  }

  /** HMAC-SHA256 of an ASCII label and the parts, joined. */
  public static byte[] mac(byte[] key, String label, byte[]... parts) {
    try {
      Mac mac = Mac.getInstance(HMAC);
      mac.init(new SecretKeySpec(key, HMAC));
      mac.update(label.getBytes(US_ASCII));
      for (byte[] part : parts) {
        mac.update(part);
      }
      return mac.doFinal();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has " + HMAC, e);
    }
  }

  public static byte[] sha256(byte[] data) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(data);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }

  /** Compares in a time that tells nothing of the contents. */
  public static boolean equal(byte[] a, byte[] b) {
    return MessageDigest.isEqual(a, b);
  }

  public static byte[] random(int size) {
    byte[] bytes = new byte[size];
    RANDOM.nextBytes(bytes);
    return bytes;
  }
}
