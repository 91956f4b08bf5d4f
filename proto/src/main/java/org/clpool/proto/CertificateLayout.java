package org.clpool.proto;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.security.PublicKey;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

/**
 * Puts the fields of an X.509 certificate in order (RFC 5280, 4.1). The JDK makes keys, signs and
 * parses, but has no public way to do this one step, and a library for it would load megabytes of
 * signed classes at the start of every embedded pool and first session.
 */
final class CertificateLayout {
  private static final int INTEGER = 0x02;
  private static final int BIT_STRING = 0x03;
  private static final int OCTET_STRING = 0x04;
  private static final int UTC_TIME = 0x17;
  private static final int GENERALIZED_TIME = 0x18;
  private static final int SEQUENCE = 0x30;
  private static final int DNS_NAME = 0x82;
  private static final int EXTENSIONS = 0xA3;

  private static final byte[] VERSION_3 = hex("a003020102");
  private static final byte[] ECDSA_WITH_SHA256 = hex("300a06082a8648ce3d040302");
  private static final byte[] SUBJECT_ALT_NAME = hex("0603551d11");
  // Critical basicConstraints and keyUsage extensions.
  private static final byte[] IS_AUTHORITY = hex("300f0603551d130101ff040530030101ff");
  private static final byte[] IS_NO_AUTHORITY = hex("300c0603551d130101ff04023000");
  private static final byte[] SIGNS_CERTIFICATES = hex("300e0603551d0f0101ff040403020204");
  private static final byte[] SIGNS_HANDSHAKES = hex("300e0603551d0f0101ff040403020780");

  private CertificateLayout() {}

  /** The part that is signed. It is valid at any time, also for a guest whose clock is unset. */
  static byte[] body(X500Principal issuer, String name, PublicKey key, boolean authority) {
    byte[] hostNames = field(SEQUENCE, field(DNS_NAME, name.getBytes(US_ASCII)));
    byte[] alternativeName = field(SEQUENCE, SUBJECT_ALT_NAME, field(OCTET_STRING, hostNames));
    return field(
        SEQUENCE,
        VERSION_3,
        field(INTEGER, new BigInteger(1, Macs.random(16)).toByteArray()),
        ECDSA_WITH_SHA256,
        issuer.getEncoded(),
        field(
            SEQUENCE,
            field(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
            field(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII))),
        new X500Principal("CN=" + name).getEncoded(),
        key.getEncoded(),
        field(
            EXTENSIONS,
            authority
                ? field(SEQUENCE, IS_AUTHORITY, SIGNS_CERTIFICATES)
                : field(SEQUENCE, IS_NO_AUTHORITY, SIGNS_HANDSHAKES, alternativeName)));
  }

  static byte[] signed(byte[] body, byte[] signature) {
    return field(SEQUENCE, body, ECDSA_WITH_SHA256, field(BIT_STRING, new byte[1], signature));
  }

  /** Tag, length and content, of under 64 KiB. */
  private static byte[] field(int tag, byte[]... parts) {
    int size = 0;
    for (byte[] part : parts) {
      size += part.length;
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (size > 0xFF) {
      out.write(0x82);
      out.write(size >> 8);
    } else if (size > 0x7F) {
      out.write(0x81);
    }
    out.write(size);
    for (byte[] part : parts) {
      out.writeBytes(part);
    }
    return out.toByteArray();
  }

  private static byte[] hex(String digits) {
    return HexFormat.of().parseHex(digits);
  }
}
