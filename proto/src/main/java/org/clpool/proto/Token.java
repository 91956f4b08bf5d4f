package org.clpool.proto;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** "clpool1.ID.SECRET.FINGERPRINT". Only {@link #reveal} gives the secret away. */
public final class Token {
  static final String PREFIX = "clpool1.";

  private static final Pattern FORM =
      Pattern.compile("clpool1\\.([0-9a-f]{1,64})\\.((?:[0-9a-f]{2}){1,64})\\.([0-9a-f]{64})");
  private static final int ID_BYTES = 6;
  private static final int SECRET_BYTES = 24;
  private static final HexFormat HEX = HexFormat.of();

  private final String id;
  private final String secret;
  private final String fingerprint;

  private Token(String id, String secret, String fingerprint) {
    this.id = id;
    this.secret = secret;
    this.fingerprint = fingerprint;
  }

  /** A new random token for the pool whose authority has this fingerprint. */
  public static Token generate(byte[] fingerprint) {
    return of(Macs.random(ID_BYTES + SECRET_BYTES), fingerprint);
  }

  /** The token whose id and secret are the first 30 of these unguessable bytes. */
  public static Token of(byte[] seed, byte[] fingerprint) {
    return new Token(
        HEX.formatHex(seed, 0, ID_BYTES),
        HEX.formatHex(seed, ID_BYTES, ID_BYTES + SECRET_BYTES),
        HEX.formatHex(fingerprint));
  }

  /** Reads a bare token. What people save or set is read by the settings parser first. */
  public static Token parse(String text) {
    Matcher form = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!form.matches()) {
      throw new UserException(
          "the token is not of the form clpool1.ID.SECRET.FINGERPRINT. Copy a whole token from the"
              + " broker's state directory, or make one with `clpool token create`");
    }
    return new Token(form.group(1), form.group(2), form.group(3));
  }

  /** Reads a file as a broker wrote it. */
  public static Token read(Path file) {
    try {
      return parse(Files.readString(file));
    } catch (IOException e) {
      throw UserException.of("cannot read the token file " + file, e);
    }
  }

  /** Names the token in lists and logs. No secret. */
  public String id() {
    return id;
  }

  /** What a broker stores. The secret is long and random, so a plain hash is enough. */
  public byte[] secretHash() {
    return Macs.sha256(HEX.parseHex(secret));
  }

  /** SHA-256 of the certificate of the pool's authority. */
  public byte[] fingerprint() {
    return HEX.parseHex(fingerprint);
  }

  public boolean isOfSamePool(Token other) {
    return fingerprint.equals(other.fingerprint);
  }

  /** The whole token. Never log it. */
  public String reveal() {
    return PREFIX + id + "." + secret + "." + fingerprint;
  }

  @Override
  public String toString() {
    return "token " + id;
  }
}
