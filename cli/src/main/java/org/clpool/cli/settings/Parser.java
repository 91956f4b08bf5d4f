package org.clpool.cli.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.clpool.proto.UserException;

/**
 * The shim's settings code, which libclpool_settings.so holds. A string named "bytes" has one byte
 * in each character, so that no locale can change it.
 */
final class Parser {
  /** A checked value. Its origin is a flag, "environment" or "FILE:LINE". */
  record Value(String bytes, long number, String origin) {}

  /** What the environment and the files set, by key, and why a file was passed over, or empty. */
  record Sources(Map<String, Value> values, String unreadable) {}

  // As settings.c has them.
  private static final int LIST_KEYS = 0;
  private static final int READ_SOURCES = 1;
  private static final int CHECK_VALUE = 2;
  private static final int READ_TOKEN = 3;

  private static final Charset LOCALE =
      Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));

  private Parser() {}

  static List<String> keys() {
    return ask(LIST_KEYS, 0, "");
  }

  static Sources readSources() {
    List<String> reply = ask(READ_SOURCES, 0, "");
    Map<String, Value> values = new HashMap<>();
    for (int i = 1; i < reply.size(); i += 4) {
      values.put(reply.get(i), value(reply, i, utf8(reply.get(i + 3))));
    }
    return new Sources(values, utf8(reply.get(0)));
  }

  /** Checks an argument of this command as a value of the setting. */
  static Value check(Setting setting, String argument, String origin) {
    int id = Objects.checkIndex(keys().indexOf(setting.key()), Integer.MAX_VALUE);
    String bytes = new String(whole(argument, "the value").getBytes(LOCALE), ISO_8859_1);
    List<String> reply = ask(CHECK_VALUE, id, bytes);
    if (reply.isEmpty()) {
      throw new UserException("needs a value");
    }
    return value(reply, 0, origin);
  }

  static String readToken(String pathBytes) {
    return ask(READ_TOKEN, 0, pathBytes).get(0);
  }

  static String utf8(String bytes) {
    return new String(bytes.getBytes(ISO_8859_1), UTF_8);
  }

  /** The string that Java turns into these bytes for a path or a child's environment. */
  static String local(String bytes) {
    return whole(new String(bytes.getBytes(ISO_8859_1), LOCALE), "the path " + utf8(bytes));
  }

  private static String whole(String decoded, String what) {
    if (decoded.indexOf(0xfffd) >= 0) {
      throw new UserException(
          what + " is not text in this locale; write it in UTF-8, and set LC_ALL=C.UTF-8");
    }
    return decoded;
  }

  private static Value value(List<String> reply, int key, String origin) {
    return new Value(reply.get(key + 1), Long.parseLong(reply.get(key + 2)), origin);
  }

  private static List<String> ask(int operation, int id, String bytes) {
    try {
      System.loadLibrary("clpool_settings");
    } catch (UnsatisfiedLinkError e) {
      throw new UserException("clpool is not whole; build or install it again: " + e);
    }
    byte[] joined = call(operation, id, (bytes + '\0').getBytes(ISO_8859_1));
    List<String> reply = List.of(new String(joined, ISO_8859_1).split("\0", -1));
    if (!reply.get(0).isEmpty()) {
      throw new UserException(utf8(reply.get(0)));
    }
    return reply.subList(1, reply.size() - 1);
  }

  private static native byte[] call(int operation, int id, byte[] argument);
}
