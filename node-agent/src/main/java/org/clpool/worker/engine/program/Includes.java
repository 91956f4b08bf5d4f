package org.clpool.worker.engine.program;

import java.util.Set;

/**
 * Finds a directive that would make the compiler open a file of the node's. It reads the source as
 * a preprocessor's first phases do. The sandbox, not this, is what keeps those files private.
 */
final class Includes {
  private static final Set<String> DIRECTIVES =
      Set.of("include", "include_next", "import", "embed", "__include_macros");

  private final String text;
  private int at;

  private Includes(String text) {
    this.text = text;
  }

  static boolean remainIn(String source) {
    // Compilers differ on trigraphs, so the source must be whole either way.
    return new Includes(spliced(source)).find()
        || (source.contains("??")
            && new Includes(spliced(source.replace("??/", "\\").replace("??=", "#"))).find());
  }

  /** Joins the lines that end in a backslash. */
  static String spliced(String source) {
    return source.replaceAll("\\\\[ \\t\\f\\x0B]*+(\\r\\n|\\n|\\r)", "");
  }

  private boolean find() {
    while (at < text.length()) {
      skipBlanks();
      if (take("#") || take("%:")) {
        skipBlanks();
        if (DIRECTIVES.contains(word())) {
          return true;
        }
      }
      skipLine();
    }
    return false;
  }

  private void skipBlanks() {
    while (at < text.length() && !atLineEnd()) {
      char c = text.charAt(at);
      if (c <= ' ' || c >= 0x80) {
        at++;
      } else if (!skipComment()) {
        return;
      }
    }
  }

  private void skipLine() {
    while (at < text.length() && !atLineEnd()) {
      char c = text.charAt(at);
      if (c == '"' || c == '\'') {
        skipLiteral(c);
      } else if (c != '/' || !skipComment()) {
        at++;
      }
    }
    at++;
  }

  private boolean skipComment() {
    if (take("/*")) {
      int end = text.indexOf("*/", at);
      at = end < 0 ? text.length() : end + 2;
      return true;
    }
    if (take("//")) {
      while (at < text.length() && !atLineEnd()) {
        at++;
      }
      return true;
    }
    return false;
  }

  /** One that is not closed ends with its line. */
  private void skipLiteral(char quote) {
    at++;
    boolean escaped = false;
    while (at < text.length() && !atLineEnd()) {
      char c = text.charAt(at++);
      if (c == quote && !escaped) {
        return;
      }
      escaped = c == '\\' && !escaped;
    }
  }

  private String word() {
    int start = at;
    while (at < text.length() && isWordCharacter(text.charAt(at))) {
      at++;
    }
    return text.substring(start, at);
  }

  private static boolean isWordCharacter(char c) {
    return c == '_' || (c < 0x80 && Character.isLetterOrDigit(c));
  }

  private boolean take(String token) {
    boolean found = text.startsWith(token, at);
    at += found ? token.length() : 0;
    return found;
  }

  private boolean atLineEnd() {
    return text.charAt(at) == '\n' || text.charAt(at) == '\r';
  }
}
