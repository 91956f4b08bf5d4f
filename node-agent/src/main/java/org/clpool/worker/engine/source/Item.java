package org.clpool.worker.engine.source;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;

/** A declaration or a function's definition at the top of a translation unit. */
final class Item {
  enum Kind {
    FUNCTION,
    PROTOTYPE,
    TYPE,
    CONSTANT,
    VARIABLE
  }

  final Text text;
  final int from;
  final int to;
  final Kind kind;

  /** What it declares. */
  final Set<String> names = new LinkedHashSet<>();

  /** Those of the names that follow `struct` and its kin. */
  private final Set<String> tags = new HashSet<>();

  /** A function's opening parenthesis and opening brace. Else both are {@link #to}. */
  final int parameters;

  final int body;

  /** Outside attributes. */
  final Set<String> words = new HashSet<>();

  final Set<String> calls = new HashSet<>();

  /** Reads the item that starts there. */
  Item(Text text, int from) {
    this.text = text;
    this.from = from;
    int group = -1;
    int previous = -1;
    boolean initialized = false;
    int at = from;
    for (; !text.is(at, ";"); at = text.after(at)) {
      Text.require(at < text.size());
      initialized |= text.is(at, "=");
      if (text.is(at, "{") && !initialized && (previous < 0 || previous == group)) {
        Text.require(previous >= 0 && isDeclarator(group - 1));
        break;
      }
      group = text.is(at, "(") && !initialized ? at : group;
      previous = Names.isAttribute(text.get(at)) ? previous : at;
    }
    to = text.after(at);
    boolean defines = text.is(at, "{");
    parameters = defines ? group : to;
    body = defines ? at : to;
    kind = defines ? Kind.FUNCTION : readDeclaration();
    if (defines) {
      names.add(text.get(group - 1));
    }
    readWords();
  }

  /** Of a function. */
  String name() {
    return text.get(parameters - 1);
  }

  /** Where the name of a function's parameter stands. Negative if there is none. */
  int parameterName(int index) {
    int close = text.partner(parameters);
    int first = parameters + 1;
    for (int i = 0; i < index; i++) {
      first = text.find(",", first, close) + 1;
    }
    int end = text.find(",", first, close);
    int name = -1;
    for (int at = first; at < end; at = text.after(at)) {
      name = text.isWord(at) && !Names.isAttribute(text.get(at)) ? at : name;
    }
    return name;
  }

  boolean definesType(String name) {
    boolean isTagOnly = tags.contains(name) && !text.is(to - 2, name);
    return kind == Kind.TYPE && has("typedef") && names.contains(name) && !isTagOnly;
  }

  boolean has(String keyword) {
    return words.contains(keyword)
        || words.contains("__" + keyword)
        || words.contains("__" + keyword + "__");
  }

  private boolean isDeclarator(int at) {
    return text.isCall(at) && !Names.isType(text.get(at));
  }

  private Kind readDeclaration() {
    boolean declaresFunction = false;
    boolean declaresObject = false;
    boolean constant = false;
    for (int at = from; at < to; at = text.after(at)) {
      String token = text.get(at);
      if (token.equals("=")) {
        at = text.find(",", at, to - 1);
      } else if (token.equals("(") && !isDeclarator(at - 1)) {
        text.get(at, text.partner(at)).stream().filter(Item::isName).forEach(names::add);
        declaresObject = true;
      } else if (isDeclarator(at)) {
        names.add(token);
        declaresFunction = true;
      } else if (isName(token) && endsName(at + 1)) {
        names.add(token);
        declaresObject |= !isTag(at);
        if (isTag(at)) {
          tags.add(token);
        }
      }
      // In `constant int *p`, the pointer is a variable.
      constant |= Names.is(token, "constant") || token.equals("sampler_t");
      constant &= !token.equals("*");
    }
    if (text.find("typedef", from, to) < to || !(declaresFunction || declaresObject)) {
      return Kind.TYPE;
    }
    return !declaresObject ? Kind.PROTOTYPE : constant ? Kind.CONSTANT : Kind.VARIABLE;
  }

  private static boolean isName(String token) {
    return Lexer.isLetter(token.charAt(0)) && !Names.isType(token) && !Names.isKeyword(token);
  }

  private boolean isTag(int at) {
    return text.is(at + 1, "{") || Names.isTag(text.get(at - 1));
  }

  private boolean endsName(int at) {
    int next = at;
    while (Names.isAttribute(text.get(next))) {
      next = text.after(next);
    }
    return Set.of(";", ",", "=", "[", "{").contains(text.get(next));
  }

  private void readWords() {
    for (int at = from; at < to; at++) {
      if (Names.isAttribute(text.get(at))) {
        at = text.after(at) - 1;
      } else if (text.isWord(at)) {
        words.add(text.get(at));
        if (at > body && isDeclarator(at)) {
          calls.add(text.get(at));
        }
      }
    }
  }
}
