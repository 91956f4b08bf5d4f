package org.clpool.worker.engine.source;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Writes a program's <em>sliced form</em>, whose kernels can run any box of a launch's work-groups
 * and still see the whole launch. Each kernel gets two more parameters:
 *
 * <ul>
 *   <li>What to add to the driver's answers about the box. It is handed on to every function that
 *       asks, so the form is built once for all shapes.
 *   <li>A buffer, which is null in a slice. Given one, a kernel that {@link Traits#rehearses} only
 *       writes its work-group size there.
 * </ul>
 */
public final class Rewriter {
  private static final int LANES = 16;
  private static final Pattern WORD = Pattern.compile("[A-Za-z_$][\\w$]*");

  /** The pragmas whose effect outlasts the function that they stand in. */
  private static final Pattern LASTING = Pattern.compile("#pragma +(pack|OPENCL +EXTENSION)\\b.*");

  /** The pragmas that no statement may precede in a function. */
  private static final Pattern LEADING =
      Pattern.compile("#pragma +(OPENCL +FP_CONTRACT|STDC|clang +fp)\\b.*");

  private static final String RANGE = "ulong16 clpool_range";
  private static final String REHEARSAL = "__global ulong *clpool_sizes";

  /** OpenCL C 1.1 has no `static`, so each unit's helpers get its number in place of the `@`. */
  private static final String FUNCTION = "__attribute__((__always_inline__)) ";

  /**
   * Past the third dimension, the driver's answers stand. Among the three it does not branch: LLVM
   * may merge the branches' loads into one through a pointer, and PoCL 3.1 aborts on that.
   */
  private static final String SHIFTED =
      FUNCTION
          + """
          size_t clpool_@_%1$s(uint clpool_d, ulong16 clpool_range) {
            if (clpool_d > 2) return %1$s(clpool_d);
            return (%1$s(0) + (size_t)clpool_range.s%2$x) * (clpool_d == 0)
                + (%1$s(1) + (size_t)clpool_range.s%3$x) * (clpool_d == 1)
                + (%1$s(2) + (size_t)clpool_range.s%4$x) * (clpool_d == 2);
          }
          """;

  private static final String OTHERS =
      FUNCTION
          + """
          size_t clpool_@_position(uint clpool_d, ulong16 clpool_range) {
            return clpool_@_get_global_id(clpool_d, clpool_range)
                - clpool_@_get_global_offset(clpool_d, clpool_range);
          }
          """
          + FUNCTION
          + """
          size_t clpool_@_get_global_linear_id(ulong16 clpool_range) {
            return clpool_@_position(0, clpool_range) + clpool_@_get_global_size(0, clpool_range)
                * (clpool_@_position(1, clpool_range) + clpool_@_get_global_size(1, clpool_range)
                * clpool_@_position(2, clpool_range));
          }
          """
          + FUNCTION
          + """
          void clpool_@_rehearse(__global ulong *clpool_sizes) {
            if ((get_global_id(0) | get_global_id(1) | get_global_id(2)) != 0) return;
            clpool_sizes[0] = get_local_size(0);
            clpool_sizes[1] = get_local_size(1);
            clpool_sizes[2] = get_local_size(2);
          }
          """;

  private static final String PROLOGUE =
      " if (clpool_sizes) { clpool_@_rehearse(clpool_sizes); return; }";

  private final Outline outline;

  /** Whether each rehearses. */
  private final Map<String, Boolean> kernels;

  /** The functions that take the range. */
  private final Set<String> passing = new HashSet<>(Names.OF_RANGE);

  private final Set<Item> reached = new HashSet<>();

  Rewriter(Outline outline, Map<String, Boolean> kernels) {
    this.outline = outline;
    this.kernels = kernels;
    passing.addAll(kernels.keySet());
    for (String kernel : kernels.keySet()) {
      outline.named(kernel).forEach(item -> reached.addAll(outline.reach(item)));
    }
    for (boolean grew = true; grew; ) {
      grew = false;
      for (Item item : outline.items) {
        grew |= item.calls.stream().anyMatch(passing::contains) && passing.add(item.name());
      }
    }
  }

  /**
   * The value of a kernel's first added parameter. It has five arrays, which say what the driver's
   * answers lack: of global ids, group ids, global sizes, group counts and offsets.
   */
  public static byte[] range(long[]... shifts) {
    ByteBuffer range = ByteBuffer.allocate(LANES * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
    for (int function = 0; function < shifts.length; function++) {
      range.asLongBuffer().put(3 * function, shifts[function]);
    }
    return range.array();
  }

  String rewrite(Text text, int number) {
    String own = Integer.toString(number);
    List<Item> unit = outline.itemsOf(text);
    Map<Integer, String> changes = new HashMap<>();
    unit.stream().filter(this::isKept).forEach(item -> change(item, own, changes));
    StringBuilder code = new StringBuilder();
    for (int function = 0; function < Names.OF_RANGE.indexOf(Names.LINEAR_ID); function++) {
      int lane = 3 * function;
      code.append(String.format(SHIFTED, Names.OF_RANGE.get(function), lane, lane + 1, lane + 2));
    }
    return spell(code.append(OTHERS).toString().replace("@", own), unit, this::isKept, changes, "");
  }

  /** Compiling a library's unused functions can take far longer than all the rest. */
  private boolean isKept(Item item) {
    return item.kind != Item.Kind.FUNCTION || reached.contains(item);
  }

  /**
   * Those of a unit's items that are kept, between two pieces of code, with some tokens replaced.
   * No macro can touch any of it a second time.
   */
  static String spell(
      String before,
      List<Item> unit,
      Predicate<Item> kept,
      Map<Integer, String> changes,
      String after) {
    Set<String> words = new HashSet<>();
    for (Lexer lexer = new Lexer(before + after); lexer.next(); ) {
      words.add(lexer.token());
    }
    StringBuilder code = new StringBuilder(before);
    for (Item item : unit) {
      Text text = item.text;
      boolean keeps = kept.test(item);
      for (int at = item.from; at < item.to; at++) {
        for (String pragma : text.pragmasBefore(at)) {
          if (keeps || at == item.from || LASTING.matcher(pragma).matches()) {
            code.append('\n').append(pragma).append('\n');
          }
        }
        if (keeps) {
          words.add(text.get(at));
          code.append(changes.getOrDefault(at, text.get(at))).append(text.is(at, ";") ? '\n' : ' ');
        }
      }
    }
    StringBuilder lines = new StringBuilder();
    for (String word : new TreeSet<>(words)) {
      if (WORD.matcher(word).matches() && !word.equals("defined")) {
        lines.append("#undef ").append(word).append('\n');
      }
    }
    return lines.append(code).append(after).append('\n').toString();
  }

  private void change(Item item, String own, Map<Integer, String> changes) {
    Text text = item.text;
    for (int at = item.from; at < item.to; at++) {
      String name = text.get(at);
      if (!passing.contains(name) || !text.is(at + 1, "(")) {
        continue;
      }
      boolean declares = at < item.body;
      String added = declares ? RANGE : "clpool_range";
      if (kernels.containsKey(name)) {
        added += ", " + (declares ? REHEARSAL : "0");
      }
      int close = text.partner(at + 1);
      boolean isVoid = close == at + 3 && text.is(at + 2, "void");
      if (isVoid) {
        changes.put(at + 2, "");
      }
      changes.put(close, (isVoid || close == at + 2 ? "" : ", ") + added + ")");
      if (Names.OF_RANGE.contains(name)) {
        changes.put(at, "clpool_" + own + "_" + name);
      }
    }
    if (item.kind == Item.Kind.FUNCTION && kernels.getOrDefault(item.name(), false)) {
      String prologue = PROLOGUE.replace("@", own);
      int first = item.body + 1;
      if (text.pragmasBefore(first).stream().anyMatch(LEADING.asMatchPredicate())) {
        changes.put(first, prologue + changes.getOrDefault(first, text.get(first)));
      } else {
        changes.put(item.body, "{" + prologue);
      }
    }
  }
}
