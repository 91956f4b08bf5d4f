package org.clpool.worker.engine.source;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;

/** One translation unit after preprocessing: its tokens, with their brackets paired. */
public final class Text {
  static final String PRAGMA = "#pragma ";

  private final List<String> tokens = new ArrayList<>();
  private final Map<Integer, List<String>> pragmas = new HashMap<>();
  private final int[] partners;

  Text(List<String> withPragmas) {
    for (String token : withPragmas) {
      if (token.startsWith(PRAGMA)) {
        pragmas.computeIfAbsent(tokens.size(), at -> new ArrayList<>()).add(token);
      } else {
        tokens.add(token);
      }
    }
    partners = new int[tokens.size()];
    ArrayDeque<Integer> open = new ArrayDeque<>();
    for (int at = 0; at < partners.length; at++) {
      partners[at] = at;
      switch (get(at)) {
        case "(", "[", "{" -> open.push(at);
        case ")", "]", "}" -> {
          require(!open.isEmpty());
          partners[at] = open.pop();
          partners[partners[at]] = at;
        }
        default -> {}
      }
    }
    require(open.isEmpty());
  }

  static void require(boolean understood) {
    if (!understood) {
      throw new Unprovable("the program has a construct that the pool does not know");
    }
  }

  int size() {
    return tokens.size();
  }

  /** Empty outside the text. */
  String get(int at) {
    return at >= 0 && at < tokens.size() ? tokens.get(at) : "";
  }

  List<String> get(int from, int to) {
    return Collections.unmodifiableList(tokens.subList(from, to));
  }

  boolean is(int at, String token) {
    return get(at).equals(token);
  }

  boolean isWord(int at) {
    String token = get(at);
    return !token.isEmpty()
        && Lexer.isLetter(token.charAt(0))
        && !token.endsWith("\"")
        && !token.endsWith("'");
  }

  /** Whether a word that is no keyword stands here, with arguments or parameters after it. */
  boolean isCall(int at) {
    return is(at + 1, "(") && isWord(at) && !Names.isKeyword(get(at));
  }

  /** The other bracket of a pair. Any other token is its own partner. */
  int partner(int at) {
    return partners[at];
  }

  /** The innermost bracket around a token. */
  int opening(int inside) {
    int at = inside - 1;
    while (partners[at] <= at) {
      at = partners[at] - 1;
    }
    return at;
  }

  /** The token after this one, or after the brackets or the attribute that it opens. */
  int after(int at) {
    boolean attribute = Names.isAttribute(get(at)) && is(at + 1, "(");
    return Math.max(at, partners[attribute ? at + 1 : at]) + 1;
  }

  /** The first such token in the range that no brackets hold, else {@code to}. */
  int find(String token, int from, int to) {
    int at = from;
    while (at < to && !is(at, token)) {
      at = after(at);
    }
    return Math.min(at, to);
  }

  boolean any(int from, int to, IntPredicate test) {
    for (int at = from; at < to; at++) {
      if (test.test(at)) {
        return true;
      }
    }
    return false;
  }

  /** The pragmas that stand before a token, or at the end. */
  List<String> pragmasBefore(int at) {
    return pragmas.getOrDefault(at, List.of());
  }

  List<String> pragmas() {
    return pragmas.values().stream().flatMap(List::stream).toList();
  }
}
