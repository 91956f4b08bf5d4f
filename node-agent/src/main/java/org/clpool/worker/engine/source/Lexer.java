package org.clpool.worker.engine.source;

import java.util.List;

/** Cuts text whose lines are spliced into a preprocessor's tokens, and skips comments. */
final class Lexer {
  /** The longer of two that start alike comes first. */
  private static final List<String> OPERATORS =
      List.of(
          "%:%:",
          "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
          "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##", "<:", ":>", "<%", "%>", "%:", "^^");

  private final String text;
  private int start;
  private int end;
  private boolean startsLine;
  private boolean followsLongComment;

  Lexer(String text) {
    this.text = text;
  }

  /** Moves to the next token. False at the end of the text. */
  boolean next() {
    startsLine = end == 0;
    followsLongComment = false;
    skipBlanks();
    start = end;
    if (end == text.length()) {
      return false;
    }
    char first = text.charAt(end);
    if (first == '"' || first == '\'') {
      skipLiteral(first);
    } else if (isDigit(first) || (first == '.' && isDigit(peek(1)))) {
      skipNumber();
    } else if (isLetter(first)) {
      skipWord();
    } else {
      skipOperator();
    }
    return true;
  }

  String token() {
    return text.substring(start, end);
  }

  int start() {
    return start;
  }

  int end() {
    return end;
  }

  boolean startsLine() {
    return startsLine;
  }

  /** Whether a comment of several lines opened on the line of the token before. */
  boolean followsLongComment() {
    return followsLongComment;
  }

  static boolean isLetter(char c) {
    return c == '_' || c == '$' || c >= 0x80 || Character.isLetter(c);
  }

  static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  private static boolean isLineEnd(char c) {
    return c == '\n' || c == '\r';
  }

  /** The text ends as a line does. */
  private char peek(int ahead) {
    return end + ahead < text.length() ? text.charAt(end + ahead) : '\n';
  }

  private void skipBlanks() {
    while (end < text.length()) {
      char c = peek(0);
      if (c == '/' && peek(1) == '*') {
        int close = text.indexOf("*/", end + 2);
        for (int stop = close < 0 ? text.length() : close + 2; end < stop; end++) {
          followsLongComment |= !startsLine && isLineEnd(peek(0));
        }
      } else if (c == '/' && peek(1) == '/') {
        while (!isLineEnd(peek(0))) {
          end++;
        }
      } else if (c <= ' ') {
        startsLine |= isLineEnd(c);
        end++;
      } else {
        return;
      }
    }
  }

  /** One that is not closed ends with its line. */
  private void skipLiteral(char quote) {
    end++;
    while (!isLineEnd(peek(0))) {
      char c = text.charAt(end++);
      if (c == quote) {
        return;
      }
      end += c == '\\' && !isLineEnd(peek(0)) ? 1 : 0;
    }
  }

  private void skipNumber() {
    for (end++; ; end++) {
      char c = peek(0);
      boolean isSign = (c == '+' || c == '-') && "eEpP".indexOf(peek(-1)) >= 0;
      if (!isSign && !isDigit(c) && !isLetter(c) && c != '.') {
        return;
      }
    }
  }

  private void skipWord() {
    while (isLetter(peek(0)) || isDigit(peek(0))) {
      end++;
    }
    if (end == start + 1 && peek(-1) == 'L' && (peek(0) == '"' || peek(0) == '\'')) {
      skipLiteral(peek(0));
    }
  }

  private void skipOperator() {
    if ("(){}[],;".indexOf(peek(0)) < 0) {
      for (String operator : OPERATORS) {
        if (text.startsWith(operator, end)) {
          end += operator.length();
          return;
        }
      }
    }
    end++;
  }
}
