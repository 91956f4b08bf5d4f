package org.clpool.worker.engine.source;

import java.util.List;
import java.util.Set;

/**
 * What it takes to split a kernel's launch over devices. They do not see each other's writes, which
 * are merged element by element afterwards.
 */
public final class Splitting {
  /** No scalar is wider, so writes of an unknown type are never torn. */
  private static final int WIDEST_SCALAR = 8;

  private static final List<String> UNWRITTEN = List.of("const", "constant", "local", "private");

  private final Outline outline;
  private final Item kernel;
  private boolean seesGroups;
  private boolean hasLoops;

  /** It may write through another type than its parameter's. */
  private boolean castsPointers;

  /** Of the scalar and vector types that it names. */
  private int widestType;

  /** A compiler converts a parameter to any other writable global pointer without a cast. */
  private int widestPointee;

  /** Throws {@link Unprovable} if it must run on one device. */
  Splitting(Outline outline, Item kernel) {
    this.outline = outline;
    this.kernel = kernel;
    if (kernel.text.get(kernel.parameters, kernel.body).stream().anyMatch(this::holdsPointers)) {
      throw new Unprovable("its buffers may hold pointers");
    }
    for (Item item : outline.reach(kernel)) {
      Set<String> builtIns = outline.builtIns(item);
      if (builtIns.contains("printf")) {
        throw new Unprovable("it prints");
      }
      seesGroups |= item.has("local") || builtIns.stream().anyMatch(Names::seesGroups);
      hasLoops |= Waiting.hasLoops(item);
      castsPointers |= item.has("union") || item.has("typedef");
      item.words.forEach(word -> widestType = Math.max(widestType, Names.sizeOf(word)));
      for (int at = item.from; at < item.to; at++) {
        take(item, at);
      }
    }
  }

  /** Whether it can tell how its work-items are grouped. */
  public boolean seesGroups() {
    return seesGroups;
  }

  public boolean hasLoops() {
    return hasLoops;
  }

  /** A power of two that holds each write through a parameter of this type, but for a struct. */
  public int elementSize(String pointerType) {
    int size = Names.sizeOfPointee(pointerType);
    if (size == 0 || castsPointers) {
      size = Math.max(WIDEST_SCALAR, Math.max(size, widestType));
    }
    return Math.max(size, widestPointee);
  }

  public boolean mayPointToStruct(String pointerType) {
    return isStruct(List.of(pointerType.split("[^\\w$]+", -1)));
  }

  private boolean isStruct(List<String> type) {
    return type.stream()
        .anyMatch(
            word ->
                word.equals("struct")
                    || word.equals("typeof")
                    || outline.isLocalType(word)
                    || (outline.isType(word) && outline.leadsTo(word, item -> item.has("struct"))));
  }

  /** Whether it names a struct or union with a pointer in it, which is valid on one device only. */
  private boolean holdsPointers(String word) {
    return outline.leadsTo(
        word,
        item ->
            item.kind == Item.Kind.TYPE
                && (item.has("struct") || item.has("union"))
                && outline.reach(item).stream().anyMatch(this::declaresPointer));
  }

  private boolean declaresPointer(Item item) {
    Text text = item.text;
    return item.kind == Item.Kind.TYPE
        && text.any(
            item.from,
            item.to,
            at ->
                text.is(at, "*")
                    && text.get(firstWord(text, at), at).stream().anyMatch(outline::isType));
  }

  private void take(Item item, int at) {
    Text text = item.text;
    String token = text.get(at);
    if (token.equals("*")) {
      takeStar(item, at);
    } else if (Names.is(token, "volatile") && !isLocalOrPrivate(item, at)) {
      throw new Unprovable("it uses volatile memory that is not local");
    } else if (at > item.body
        && item.calls.contains(token)
        && Names.isAtomic(Names.builtIn(token))
        && outline.mayBeBuiltIn(token)
        && text.is(at + 1, "(")
        && !token.endsWith("_fence")
        && !pointsToLocal(item, at + 2, text.find(",", at + 2, text.partner(at + 1)))) {
      throw new Unprovable("it uses atomics on memory that is not local");
    }
  }

  private void takeStar(Item item, int at) {
    Text text = item.text;
    List<String> type = text.get(firstWord(text, at), at);
    boolean harmless = UNWRITTEN.stream().anyMatch(keyword -> has(type, keyword));
    int next = at + 1;
    while (Names.isQualifier(text.get(next))) {
      next++;
    }
    boolean isNull = type.equals(List.of("void")) && text.is(next + 1, "0");
    boolean followsStruct = item.kind == Item.Kind.TYPE && text.is(at - 1, "}");
    if ((text.is(next, ")") && !isNull) || has(type, "typedef") || followsStruct) {
      castsPointers = true;
      if (!harmless && (isStruct(type) || followsStruct)) {
        throw new Unprovable("it may cast a pointer to a struct");
      }
    }
    boolean isParameter = item.equals(kernel) && at < item.body;
    if (!harmless && !isParameter && has(type, "global")) {
      int size = type.stream().mapToInt(Splitting::scalarSize).max().orElse(0);
      widestPointee = Math.max(widestPointee, size == 0 ? WIDEST_SCALAR : size);
    }
  }

  private static int scalarSize(String word) {
    return Names.sizeOf(word.replaceAll("\\d+$", ""));
  }

  /** Of the `volatile` there. In a function, a variable with no address space is private. */
  private boolean isLocalOrPrivate(Item item, int at) {
    Text text = item.text;
    int end = at;
    while (text.isWord(end)) {
      end++;
    }
    List<String> words = text.get(firstWord(text, at), end);
    if (has(words, "global")
        || has(words, "static")
        || words.stream().anyMatch(this::hidesPointer)) {
      return false;
    }
    if (has(words, "local") || has(words, "private")) {
      return true;
    }
    boolean isMember = item.has("struct") || item.has("union") || item.has("typedef");
    return at > item.body && !isMember && (text.is(end, "=") || text.is(end, ";"));
  }

  private boolean hidesPointer(String word) {
    return outline.isLocalType(word)
        || Names.is(word, "typeof")
        || (outline.isType(word)
            && outline.leadsTo(word, item -> item.text.get(item.from, item.to).contains("*")));
  }

  /** Whether the tokens are `p`, `p + …`, `&p[…]` or `&x`, for local memory of plain values. */
  private boolean pointsToLocal(Item function, int from, int to) {
    Text text = function.text;
    if (text.is(from, "(")) {
      int close = text.partner(from);
      // Nothing but local memory can be cast to a local pointer.
      return close == to - 1
          ? pointsToLocal(function, from + 1, close)
          : text.is(close - 1, "*")
              && text.find("*", from + 1, close) == close - 1
              && has(text.get(from, close), "local")
              && text.get(from, close).stream().noneMatch(this::hidesPointer)
              && text.find("?", from, to) == to;
    }
    boolean isAddress = text.is(from, "&");
    int name = isAddress ? from + 1 : from;
    int rest = isAddress && text.is(name + 1, "[") ? text.after(name + 1) : name + 1;
    if (rest < to && (!text.is(rest, "+") || text.find("?", rest, to) < to)) {
      return false;
    }
    boolean isPointer = !isAddress || rest > name + 1;
    List<Declarator> all = Declarator.of(outline, function, text.get(name));
    return !all.isEmpty()
        && outline.named(text.get(name)).stream().noneMatch(i -> i.kind == Item.Kind.VARIABLE)
        && all.stream()
            .allMatch(
                one ->
                    one.has("local")
                        && one.type().stream().noneMatch(this::hidesPointer)
                        && one.stars() + (text.is(one.at() + 1, "[") ? 1 : 0)
                            == (isPointer ? 1 : 0));
  }

  private static int firstWord(Text text, int at) {
    int first = at;
    while (text.isWord(first - 1)) {
      first--;
    }
    return first;
  }

  private static boolean has(List<String> words, String keyword) {
    return words.stream().anyMatch(word -> Names.is(word, keyword));
  }
}
