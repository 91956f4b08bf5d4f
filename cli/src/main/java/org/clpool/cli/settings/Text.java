package org.clpool.cli.settings;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Text as people save it. The twin of the shim's settings/text.c. */
final class Text {
  private static final int MAX_FILE_BYTES = 64 << 10;

  /** Space, tab, and what web pages and editors add: no-break and zero-width spaces, a BOM. */
  private static final String BLANKS = " \t\r\n\u00a0\u200b\ufeff";

  private static final String OPENING_QUOTES = "\"'\u201c\u2018";
  private static final String CLOSING_QUOTES = "\"'\u201d\u2019";

  private Text() {}

  /** The lines of a file in UTF-8, or in UTF-16 with a byte-order mark. */
  static List<String> readLines(Path file) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_FILE_BYTES + 1);
    }
    if (bytes.length > MAX_FILE_BYTES) {
      throw new SettingsException(file + ": is larger than 64 KiB; is it the right file?");
    }
    int mark = bytes.length < 2 ? 0 : (bytes[0] & 0xff) << 8 | (bytes[1] & 0xff);
    String text = new String(bytes, mark == 0xfffe || mark == 0xfeff ? UTF_16 : UTF_8);
    if (text.indexOf('\0') >= 0) {
      throw new SettingsException(file + ": is not text; save it as UTF-8");
    }
    return text.lines().toList();
  }

  static boolean isBlank(char c) {
    return BLANKS.indexOf(c) >= 0;
  }

  static String trim(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isBlank(text.charAt(start))) {
      start++;
    }
    while (end > start && isBlank(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }

  /** Lowers ASCII letters alone, as the shim does. */
  static String lower(String text) {
    char[] chars = text.toCharArray();
    for (int i = 0; i < chars.length; i++) {
      if (chars[i] >= 'A' && chars[i] <= 'Z') {
        chars[i] = (char) (chars[i] - 'A' + 'a');
      }
    }
    return new String(chars);
  }

  /** A line without its margins and a leading "export"; empty if it is a comment. */
  static String statement(String line) {
    String text = trim(line);
    if (text.startsWith("#") || text.startsWith(";")) {
      return "";
    }
    int length = "export".length();
    boolean exported =
        text.length() > length && lower(text).startsWith("export") && isBlank(text.charAt(length));
    return exported ? trim(text.substring(length)) : text;
  }

  /** What follows an equals sign, without its quotes and its comment. */
  static String value(String written) {
    String text = trim(written);
    if (text.isEmpty() || text.startsWith("#")) {
      return "";
    }
    int quote = OPENING_QUOTES.indexOf(text.charAt(0));
    if (quote < 0) {
      for (int i = 1; i < text.length(); i++) {
        if (text.charAt(i) == '#' && isBlank(text.charAt(i - 1))) {
          return trim(text.substring(0, i));
        }
      }
      return text;
    }
    int end = text.indexOf(CLOSING_QUOTES.charAt(quote), 1);
    if (end < 0) {
      throw new SettingsException("the closing quote is missing");
    }
    String rest = trim(text.substring(end + 1));
    if (!rest.isEmpty() && !rest.startsWith("#")) {
      throw new SettingsException("text follows the closing quote; quote the whole value");
    }
    return trim(text.substring(1, end));
  }

  /** A value for a message. A token that was pasted in the wrong place stays out of it. */
  static String shown(String value) {
    return TokenFile.resemblesToken(value) ? "a token" : "\"" + value + "\"";
  }
}
