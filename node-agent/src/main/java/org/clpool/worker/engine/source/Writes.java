package org.clpool.worker.engine.source;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Proves that a kernel writes nothing through a pointer. It follows each use of the pointer
 * outwards, through casts, sums, variables and calls, until it is read or compared. Any other end
 * may be a write.
 */
final class Writes {
  private static final Set<String> TESTS = Set.of("==", "!=", "<", ">", "<=", ">=", "&&", "||");
  private static final Set<String> OPENS =
      Set.of("(", "[", "{", "}", ",", ";", "?", ":", "return", "else", "do");
  private static final Set<String> CLOSES = Set.of(")", "]", "}", ",", ";", "?", ":");
  private static final Set<String> STATEMENTS = Set.of("if", "while", "for", "switch");

  /** These pass on a value, or a place, in ways that are not followed. */
  private static final List<String> UNFOLLOWED = List.of("asm", "extension", "real", "imag");

  private record Pointer(Item function, String name) {}

  private final Outline outline;
  private final Set<Pointer> followed = new HashSet<>();

  /**
   * The members that are arrays, with their most dimensions. With fewer indices, one is a pointer.
   */
  private final Map<String, Integer> arrays = new HashMap<>();

  private boolean isFollowable = true;

  private Writes(Outline outline, Item kernel) {
    this.outline = outline;
    for (Item item : outline.reach(kernel)) {
      isFollowable &= !hasUnfollowed(item);
      for (int at = item.from; at < item.to; at++) {
        survey(item, at);
      }
    }
  }

  static boolean areImpossible(Outline outline, Item kernel, int parameter) {
    Writes writes = new Writes(outline, kernel);
    return writes.isFollowable && writes.onlyReads(kernel, parameter);
  }

  static boolean hasUnfollowed(Item item) {
    return UNFOLLOWED.stream().anyMatch(keyword -> isReserved(item, keyword));
  }

  private static boolean isReserved(Item item, String keyword) {
    return item.words.contains("__" + keyword)
        || item.words.contains("__" + keyword + "__")
        || item.words.contains("asm")
        || item.words.contains("_Generic");
  }

  private void survey(Item item, int at) {
    Text text = item.text;
    if (text.is(at, "{") && isTagged(text, at)) {
      for (int member = at; member < text.partner(at); member++) {
        int dimensions = 0;
        for (int next = member + 1; text.is(next, "["); next = text.after(next)) {
          dimensions++;
        }
        arrays.merge(text.get(member), dimensions, Math::max);
      }
    }
    // An array type, a pointer to an array, or a statement within an expression.
    isFollowable &=
        !(text.is(at, "typedef") && text.find("[", at, item.to) < text.find(";", at, item.to))
            && !(text.is(at, "(") && text.is(at + 1, "*") && isArrayDeclarator(text, at))
            && !(at > item.parameters && at < item.body && text.is(at, "]") && text.is(at + 1, "["))
            && !(text.is(at, "(") && text.is(at + 1, "{"))
            && !Names.is(text.get(at), "typeof");
  }

  private boolean isArrayDeclarator(Text text, int open) {
    return text.is(text.after(open), "[")
        && (text.isWord(open - 1) || text.is(open - 1, ",") || text.is(open - 1, "*"))
        && !text.is(open - 1, "return");
  }

  private static boolean isTagged(Text text, int brace) {
    int at = brace - 1;
    while (text.is(at, ")") && Names.isAttribute(text.get(text.partner(at) - 1))) {
      at = text.partner(at) - 2;
    }
    return Names.isTag(text.get(at)) || (text.isWord(at) && !Names.isKeyword(text.get(at)));
  }

  private boolean onlyReads(Item function, int parameter) {
    Text text = function.text;
    int name = function.parameterName(parameter);
    Declarator declared = name < 0 ? null : Declarator.at(outline, text, name);
    return declared != null && isPointer(text, declared) && onlyReads(function, text.get(name));
  }

  private static boolean isPointer(Text text, Declarator declared) {
    return declared.stars() + (text.is(declared.at() + 1, "[") ? 1 : 0) == 1
        && !declared.has("static");
  }

  private boolean onlyReads(Item function, String name) {
    Text text = function.text;
    return !followed.add(new Pointer(function, name))
        || !text.any(
            function.body,
            function.to,
            at ->
                text.is(at, name)
                    && !text.is(at - 1, ".")
                    && !text.is(at - 1, "->")
                    && Declarator.at(outline, text, at) == null
                    && !isOnlyRead(function, at, at + 1));
  }

  /** The tokens are an expression whose value may point into the buffer. */
  private boolean isOnlyRead(Item function, int from, int to) {
    Text text = function.text;
    String before = text.get(from - 1);
    if (text.is(to, "[")) {
      return isLeftAlone(function, from, text.after(to), 0);
    }
    if (text.is(to, "->")) {
      return isLeftAlone(function, from, to, 0);
    }
    if (text.is(to, "++") || text.is(to, "--")) {
      return isOnlyRead(function, from, to + 1);
    }
    if (before.equals("++") || before.equals("--")) {
      return isOnlyRead(function, from - 1, to);
    }
    if (before.equals(")") && !endsHead(text, from - 1)) {
      return isPointerCast(text, from - 1) && isOnlyRead(function, text.partner(from - 1), to);
    }
    if (before.equals("*") && outline.isUnary(text, from - 1)) {
      return isLeftAlone(function, from - 1, to, 0);
    }
    if (before.equals("&") || before.equals("*")) {
      return false;
    }
    return before.equals("!") || before.equals("sizeof") || isSumOnlyRead(function, from, to);
  }

  private static boolean endsHead(Text text, int close) {
    return STATEMENTS.contains(text.get(text.partner(close) - 1));
  }

  /** Whether this is the last brace of a compound literal, such as `(int){0}`. */
  private static boolean endsLiteral(Text text, int at) {
    int before = text.partner(at) - 1;
    return text.is(at, "}") && text.is(before, ")") && !endsHead(text, before);
  }

  private boolean isPointerCast(Text text, int close) {
    int open = text.partner(close);
    return outline.endsCast(text, close) && text.get(open, close).contains("*");
  }

  /** The tokens are a place in the buffer, of an array with that many dimensions. */
  private boolean isLeftAlone(Item function, int from, int to, int dimensions) {
    Text text = function.text;
    String before = text.get(from - 1);
    if (text.is(to, "[")) {
      return isLeftAlone(function, from, text.after(to), Math.max(0, dimensions - 1));
    }
    if (text.is(to, ".") || text.is(to, "->")) {
      return isLeftAlone(function, from, to + 2, arrays.getOrDefault(text.get(to + 1), 0));
    }
    if (isGrouped(text, from, to)) {
      return isLeftAlone(function, from - 1, to + 1, dimensions);
    }
    if (before.equals("&") && outline.isUnary(text, from - 1)) {
      return dimensions == 0 && isOnlyRead(function, from - 1, to);
    }
    if (dimensions > 0) {
      return dimensions == 1 && isOnlyRead(function, from, to);
    }
    return !Step.assigns(text.get(to)) && !before.equals("++") && !before.equals("--");
  }

  private static boolean isGrouped(Text text, int from, int to) {
    return text.is(from - 1, "(")
        && text.partner(from - 1) == to
        && !text.isCall(from - 2)
        && !STATEMENTS.contains(text.get(from - 2));
  }

  /** Takes in the sum that the pointer is a term of, and judges where that goes. */
  private boolean isSumOnlyRead(Item function, int first, int end) {
    Text text = function.text;
    int from = first;
    while ((!OPENS.contains(text.get(from - 1)) || endsLiteral(text, from - 1))
        && !isOutsideSums(text.get(from - 1))
        && !(text.is(from - 1, ")") && endsHead(text, from - 1))) {
      from = text.partner(from - 1);
    }
    int to = end;
    while (!CLOSES.contains(text.get(to)) && !isOutsideSums(text.get(to))) {
      to = text.after(to);
    }
    if (TESTS.contains(text.get(from - 1)) || TESTS.contains(text.get(to)) || text.is(to, "?")) {
      return true;
    }
    if (Step.assigns(text.get(to))) {
      // The pointer moves, and the assignment has its new value.
      int stop = to + 1;
      while (!CLOSES.contains(text.get(stop))) {
        stop = text.after(stop);
      }
      return to == from + 1 && isDropped(text, from, stop);
    }
    if (isGrouped(text, from, to)) {
      return isOnlyRead(function, from - 1, to + 1);
    }
    if (text.is(from - 1, "=")) {
      return isKeptByReader(function, from - 2, to);
    }
    return isDropped(text, from, to) || isPassedToReader(text, from, to);
  }

  private static boolean isOutsideSums(String token) {
    return TESTS.contains(token)
        || (Step.assigns(token) && !token.equals("++") && !token.equals("--"));
  }

  /** Whether it is a statement, a condition or a clause of one, so that its value goes nowhere. */
  private static boolean isDropped(Text text, int from, int to) {
    String before = text.get(from - 1);
    if (text.is(to, ";") && Set.of(";", "{", "}", ")", "else", "do").contains(before)) {
      return true;
    }
    return Set.of("(", ";", ",").contains(before)
        && Set.of(")", ";", ",").contains(text.get(to))
        && STATEMENTS.contains(text.get(text.opening(from) - 1))
        && text.is(text.opening(from), "(");
  }

  /** `variable = pointer`, where the variable is one of the function's own pointers. */
  private boolean isKeptByReader(Item function, int variable, int to) {
    Text text = function.text;
    String name = text.get(variable);
    List<Declarator> all = Declarator.of(outline, function, name);
    boolean isDeclared = all.stream().anyMatch(one -> one.at() == variable);
    return (isDeclared ? text.is(to, ";") || text.is(to, ",") : isDropped(text, variable, to))
        && !all.isEmpty()
        && all.stream().allMatch(one -> isPointer(text, one))
        && !outline.declares(name, Item.Kind.VARIABLE)
        && onlyReads(function, name);
  }

  private boolean isPassedToReader(Text text, int from, int to) {
    int open = text.opening(from);
    if (!text.isCall(open - 1)
        || !(from == open + 1 || text.is(from - 1, ","))
        || !(text.is(to, ")") || text.is(to, ","))) {
      return false;
    }
    int index = 0;
    for (int at = text.find(",", open + 1, from); at < from; at = text.find(",", at + 1, from)) {
      index++;
    }
    int parameter = index;
    String name = text.get(open - 1);
    String builtIn = Names.builtIn(name);
    boolean reads =
        builtIn.startsWith("vload")
            || builtIn.equals("prefetch")
            || (builtIn.startsWith("async_work_group_") && parameter == 1);
    return (reads || !outline.mayBeBuiltIn(name))
        && outline.named(name).stream()
            .filter(item -> item.kind == Item.Kind.FUNCTION)
            .allMatch(callee -> onlyReads(callee, parameter));
  }
}
