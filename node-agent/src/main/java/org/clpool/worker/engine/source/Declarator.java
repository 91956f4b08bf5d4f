package org.clpool.worker.engine.source;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A place where a function declares a parameter or a variable.
 *
 * @param type the words that start the declaration
 * @param stars how many stand before the name
 */
record Declarator(int at, List<String> type, int stars) {
  private static final Set<String> STARTS = Set.of(";", "{", "(", "[");

  /** Each that a function has for a name, in whichever scope. */
  static List<Declarator> of(Outline outline, Item function, String name) {
    List<Declarator> found = new ArrayList<>();
    for (int at = function.parameters; at < function.to; at++) {
      Declarator here = function.text.is(at, name) ? at(outline, function.text, at) : null;
      if (here != null) {
        found.add(here);
      }
    }
    return found;
  }

  /** Null if the name is only used there. */
  static @Nullable Declarator at(Outline outline, Text text, int at) {
    int stars = 0;
    int before = at - 1;
    for (; isPrefix(text.get(before)); before--) {
      stars += text.is(before, "*") ? 1 : 0;
    }
    int start = before;
    if (text.is(before, ",") && !text.is(before + 1, "(")) {
      while (start > 0 && !STARTS.contains(text.get(start - 1)) && !endsBlock(text, start - 1)) {
        start = text.partner(start - 1);
      }
      if (!text.is(start - 1, ";")
          && !text.is(start - 1, "{")
          && !text.is(start - 1, "}")
          && !text.is(start - 2, "for")) {
        return null;
      }
    } else if (Names.is(text.get(before), "typeof")) {
      return null;
    } else if (outline.isType(text.get(before)) || Names.isTag(text.get(before - 1))) {
      while (text.isWord(start - 1) && !Names.isKeyword(text.get(start - 1))) {
        start--;
      }
    } else {
      return null;
    }
    int end = start;
    while (outline.isType(text.get(end))
        || text.is(end, "static")
        || Names.isTag(text.get(end - 1))) {
      end++;
    }
    boolean declares = end > start && (text.isWord(end) || isPrefix(text.get(end)));
    return declares ? new Declarator(at, text.get(start, end), stars) : null;
  }

  boolean has(String keyword) {
    return type.stream().anyMatch(word -> Names.is(word, keyword));
  }

  private static boolean isPrefix(String token) {
    return token.equals("*") || token.equals("(") || Names.isQualifier(token);
  }

  private static boolean endsBlock(Text text, int at) {
    return text.is(at, "}") && !text.is(at + 1, ",");
  }
}
