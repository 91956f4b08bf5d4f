package org.clpool.broker.access;

import java.util.regex.Pattern;
import org.clpool.proto.Refusal.Reason;
import org.clpool.proto.RefusedException;
import org.clpool.proto.Text;

/** Short ways to say no. */
public final class Refusals {
  // Names become file names, so none starts with a dot.
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9._-]{0,63}");

  private Refusals() {}

  public static RefusedException badRequest(String message) {
    return new RefusedException(Reason.REASON_BAD_REQUEST, message);
  }

  public static RefusedException unauthenticated(String message) {
    return new RefusedException(Reason.REASON_UNAUTHENTICATED, message);
  }

  public static RefusedException forbidden(String message) {
    return new RefusedException(Reason.REASON_FORBIDDEN, message);
  }

  public static RefusedException notFound(String message) {
    return new RefusedException(Reason.REASON_NOT_FOUND, message);
  }

  public static RefusedException busy(String message) {
    return new RefusedException(Reason.REASON_BUSY, message);
  }

  public static RefusedException unavailable(String message) {
    return new RefusedException(Reason.REASON_UNAVAILABLE, message);
  }

  /** A caller's word, fit for a message. */
  public static String quoted(String text) {
    return text.contains("clpool1.") ? "(a whole token)" : "'" + Text.harmless(text, 80) + "'";
  }

  /** Returns the name of a node or tenant, or refuses it. */
  public static String checkName(String what, String name) {
    if (!NAME.matcher(name).matches()) {
      throw badRequest(
          quoted(name)
              + " cannot name a "
              + what
              + ": use up to 64 letters, digits, dots, dashes and underscores, and start with no"
              + " dot or dash");
    }
    return name;
  }
}
