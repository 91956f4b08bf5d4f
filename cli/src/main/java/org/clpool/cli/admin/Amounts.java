package org.clpool.cli.admin;

import java.util.function.ToLongFunction;
import org.clpool.cli.settings.Values;
import org.clpool.proto.UserException;

/** Limits as flags give them: "none" is zero on the wire, so a written zero is refused. */
final class Amounts {
  private Amounts() {}

  static boolean isNone(String text) {
    return text.equalsIgnoreCase("none") || text.equalsIgnoreCase("never");
  }

  static long bytes(String flag, String text) {
    return parse(flag, text, t -> Values.size(flag, t));
  }

  static long millis(String flag, String text) {
    return parse(flag, text, t -> Values.duration(flag, t).plusNanos(999_999).toMillis());
  }

  static int count(String flag, String text) {
    if (!isNone(text) && !text.matches("[0-9]{1,9}")) {
      throw new UserException(flag + " takes a number, or none");
    }
    return (int) parse(flag, text, Long::parseLong);
  }

  private static long parse(String flag, String text, ToLongFunction<String> parser) {
    if (isNone(text)) {
      return 0;
    }

    long amount = parser.applyAsLong(text);
    if (amount == 0) {
      throw new UserException(flag + " must be above zero; write none for no limit");
    }
    return amount;
  }
}
