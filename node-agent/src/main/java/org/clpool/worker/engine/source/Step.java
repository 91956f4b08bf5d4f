package org.clpool.worker.engine.source;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A function's simple statement, or the condition of a branch or a loop. */
final class Step {
  enum Kind {
    SIMPLE,
    BRANCH,
    SWITCH,
    LOOP
  }

  private static final Set<String> ASSIGNMENTS =
      Set.of("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--");

  final Kind kind;
  final Text text;
  final int from;
  final int to;

  /** The condition that decides whether, or how often, it runs. */
  final @Nullable Step guard;

  /** All that runs in a loop, at any depth. A `for` loop's third clause is the first. */
  List<Step> inside = List.of();

  private Step(Kind kind, Text text, int from, int to, @Nullable Step guard) {
    this.kind = kind;
    this.text = text;
    this.from = from;
    this.to = to;
    this.guard = guard;
  }

  static List<Step> of(Item function) {
    List<Step> steps = new ArrayList<>();
    read(function.text, function.body, null, steps);
    return steps;
  }

  static boolean assigns(String operator) {
    return ASSIGNMENTS.contains(operator);
  }

  List<String> tokens() {
    return text.get(from, to);
  }

  boolean startsWith(String token) {
    return from < to && text.is(from, token);
  }

  /** The variables that it may change by name, in whole or in part. */
  List<String> targets() {
    List<String> targets = new ArrayList<>();
    for (int at = from; at < to; at++) {
      if (text.isWord(at) && !isMember(at) && isTarget(at)) {
        targets.add(text.get(at));
      }
    }
    return targets;
  }

  boolean isMember(int at) {
    return text.is(at - 1, ".") || text.is(at - 1, "->");
  }

  boolean isTarget(int at) {
    int before = at - 1;
    while (text.is(before, "(")) {
      before--;
    }
    int next = at + 1;
    while (next < to
        && (text.is(next, ")")
            || text.is(next, "[")
            || Names.isAttribute(text.get(next))
            || isMember(next)
            || isMember(next + 1))) {
      next = text.after(next);
    }
    return (next < to && ASSIGNMENTS.contains(text.get(next)))
        || (before >= from && (text.is(before, "++") || text.is(before, "--")));
  }

  /** Reads one statement, and returns where it ends. */
  private static int read(Text text, int at, @Nullable Step guard, List<Step> steps) {
    Text.require(at < text.size());
    switch (text.get(at)) {
      case "{" -> {
        int next = at + 1;
        while (next < text.partner(at)) {
          next = read(text, next, guard, steps);
        }
        return text.after(at);
      }
      case "if", "switch", "while", "for", "do" -> {
        return readGuarded(text, at, guard, steps);
      }
      case "case" -> {
        return read(text, text.find(":", at, text.size()) + 1, guard, steps);
      }
      default -> {
        if (Names.isAttribute(text.get(at))) {
          return read(text, text.after(at), guard, steps);
        }
        if (text.isWord(at) && text.is(at + 1, ":")) {
          return text.is(at + 2, "}") ? at + 2 : read(text, at + 2, guard, steps);
        }
        int end = text.find(";", at, text.size());
        Text.require(end < text.size());
        steps.add(new Step(Kind.SIMPLE, text, at, end, guard));
        return end + 1;
      }
    }
  }

  private static int readGuarded(Text text, int at, @Nullable Step guard, List<Step> steps) {
    String word = text.get(at);
    int open = word.equals("do") ? endOfBody(text, at) + 1 : at + 1;
    Text.require(text.is(open, "("));
    int close = text.partner(open);
    int from = open + 1;
    int to = close;
    if (word.equals("for")) {
      int first = text.find(";", from, close);
      to = text.find(";", first + 1, close);
      Text.require(to < close);
      steps.add(new Step(Kind.SIMPLE, text, from, first, guard));
      from = first + 1;
    }
    Kind kind = word.equals("if") ? Kind.BRANCH : word.equals("switch") ? Kind.SWITCH : Kind.LOOP;
    Step condition = new Step(kind, text, from, to, guard);
    steps.add(condition);
    int count = steps.size();
    if (word.equals("for")) {
      steps.add(new Step(Kind.SIMPLE, text, to + 1, close, condition));
    }
    int end = read(text, word.equals("do") ? at + 1 : close + 1, condition, steps);
    if (word.equals("if") && text.is(end, "else")) {
      end = read(text, end + 1, condition, steps);
    }
    if (kind == Kind.LOOP) {
      condition.inside = List.copyOf(steps.subList(count, steps.size()));
    }
    return word.equals("do") ? close + 2 : end;
  }

  private static int endOfBody(Text text, int at) {
    return text.is(at + 1, "{") ? text.after(at + 1) : read(text, at + 1, null, new ArrayList<>());
  }
}
