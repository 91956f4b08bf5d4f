package org.clpool.proto;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** "clpool1.ID.SECRET.FINGERPRINT". Only {@link #reveal} gives the secret away. */
public final class Token {
  static final String PREFIX = "clpool1.";

  private static final Pattern FORM =
      Pattern.compile("clpool1\\.([0-9a-f]{1,64})\\.((?:[0-9a-f]{2}){1,64})\\.([0-9a-f]{64})");
  private static final Pattern WRAPPING =
      Pattern.compile(
          "(?i)(?:export\\s+)?(?:CLPOOL_TOKEN\\s*=\\s*)?([\"']?)([^\\s\"'#]*)\\1\\s*(?:#.*)?");
  private static final int ID_BYTES = 6;
  private static final int SECRET_BYTES = 24;
  private static final int MAX_FILE_BYTES = 64 * 1024;
  private static final char BYTE_ORDER_MARK = 0xFEFF;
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

  /** Reads a token as people save one: among comments, blank lines, quotes and spaces. */
  public static Token parse(String text) {
    return parse(text, "the token");
  }

  private static Token parse(String text, String what) {
    List<String> lines =
        text.replace(BYTE_ORDER_MARK, ' ')
            .lines()
            .map(String::strip)
            .filter(line -> !line.isEmpty() && !line.startsWith("#"))
            .toList();
    Matcher wrapping = WRAPPING.matcher(lines.size() == 1 ? lines.get(0) : "");
    Matcher form =
        FORM.matcher(wrapping.matches() ? wrapping.group(2).toLowerCase(Locale.ROOT) : "");
    if (!form.matches()) {
      throw new UserException(
          what
              + (lines.isEmpty()
                  ? " is empty"
                  : " is not of the form clpool1.ID.SECRET.FINGERPRINT")
              + ". Copy a whole token from the broker's state directory, or make one with"
              + " `clpool token create`");
    }
    return new Token(form.group(1), form.group(2), form.group(3));
  }

  public static Token read(Path file) {
    if (file.toString().startsWith(PREFIX) && !Files.exists(file)) {
      throw new UserException("a token was given in place of a file's name; use CLPOOL_TOKEN");
    }
    try (InputStream in = Files.newInputStream(file)) {
      return parse(new String(in.readNBytes(MAX_FILE_BYTES), UTF_8), "the token in " + file);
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

  /** The whole token. Never log it. */
  public String reveal() {
    return PREFIX + id + "." + secret + "." + fingerprint;
  }

  @Override
  public String toString() {
    return "token " + id;
  }
}
