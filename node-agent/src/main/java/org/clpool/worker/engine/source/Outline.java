package org.clpool.worker.engine.source;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * The items of a program's translation units, and what each can reach. A word reaches every item
 * that declares such a name, in any unit, so scopes and overloads can only add to a reach.
 */
final class Outline {
  final List<Item> items = new ArrayList<>();
  private final Map<String, List<Item>> declaring = new HashMap<>();
  private final Map<Item, Set<Item>> reaches = new ConcurrentHashMap<>();
  private final Set<String> localTypes = new HashSet<>();

  Outline(List<Text> units) {
    for (Text text : units) {
      for (int at = 0; at < text.size(); ) {
        Item item = new Item(text, at);
        items.add(item);
        item.names.forEach(
            name -> declaring.computeIfAbsent(name, n -> new ArrayList<>()).add(item));
        noteLocalTypes(item);
        at = item.to;
      }
    }
  }

  List<Item> itemsOf(Text unit) {
    return items.stream().filter(item -> item.text.equals(unit)).toList();
  }

  List<Item> named(String name) {
    return declaring.getOrDefault(name, List.of());
  }

  boolean declares(String name, Item.Kind kind) {
    return named(name).stream().anyMatch(item -> item.kind == kind);
  }

  /** The item itself comes first. */
  Set<Item> reach(Item start) {
    return reaches.computeIfAbsent(start, this::search);
  }

  /** Whether a call of this name can lead to such an item. */
  boolean leadsTo(String name, Predicate<Item> test) {
    return named(name).stream().flatMap(item -> reach(item).stream()).anyMatch(test);
  }

  /** The functions that an item calls and that may be the driver's, under their usual names. */
  Set<String> builtIns(Item item) {
    Set<String> found = new HashSet<>();
    item.calls.stream().filter(this::mayBeBuiltIn).map(Names::builtIn).forEach(found::add);
    return found;
  }

  Set<String> builtIns(Set<Item> reach) {
    Set<String> found = new HashSet<>();
    reach.forEach(item -> found.addAll(builtIns(item)));
    return found;
  }

  boolean mayBeBuiltIn(String name) {
    return named(name).stream()
        .noneMatch(item -> item.kind == Item.Kind.FUNCTION && !isOverloadable(item));
  }

  /** Whether the parentheses that end here hold a type. */
  boolean endsCast(Text text, int at) {
    if (!text.is(at, ")")) {
      return false;
    }
    String first = text.get(text.partner(at) + 1);
    return isType(first) || text.is(at - 1, "*");
  }

  boolean isType(String word) {
    return Names.isType(word)
        || named(word).stream().anyMatch(item -> item.definesType(word))
        || isLocalType(word);
  }

  /** Whether some function defines such a type. What it stands for is not known. */
  boolean isLocalType(String word) {
    return localTypes.contains(word);
  }

  /** Whether the `*` or `&` here may have one operand. */
  boolean isUnary(Text text, int at) {
    String before = text.get(at - 1);
    if (before.equals(")")) {
      int open = text.partner(at - 1);
      return endsCast(text, at - 1) || Names.isKeyword(text.get(open - 1));
    }
    char last = before.charAt(before.length() - 1);
    boolean operand =
        Lexer.isLetter(last) || Lexer.isDigit(last) || last == ']' || last == '.' || last == '\'';
    return !operand || Names.isKeyword(before);
  }

  private void noteLocalTypes(Item item) {
    for (int at = item.body; at < item.to; at++) {
      if (item.text.is(at, "typedef")) {
        localTypes.addAll(new Item(item.text, at).names);
      }
    }
  }

  private static boolean isOverloadable(Item item) {
    return item.text.any(item.from, item.body, at -> Names.is(item.text.get(at), "overloadable"));
  }

  private Set<Item> search(Item start) {
    Set<Item> found = new LinkedHashSet<>(List.of(start));
    for (ArrayDeque<Item> open = new ArrayDeque<>(found); !open.isEmpty(); ) {
      for (String word : open.pop().words) {
        named(word).stream().filter(found::add).forEach(open::add);
      }
    }
    return found;
  }
}
