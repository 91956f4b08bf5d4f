package org.clpool.worker.engine.source;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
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
  private static final String RANGE = "ulong16 clpool_range";
  private static final String REHEARSAL = "__global ulong *clpool_sizes";
  private static final String FUNCTION = "static __attribute__((__always_inline__, __unused__)) ";

  /** Past the third dimension, the driver's answers stand. */
  private static final String SHIFTED =
      FUNCTION
          + """
          size_t clpool_%1$s(uint clpool_d, ulong16 clpool_range) {
            return %1$s(clpool_d) + (size_t)(clpool_d == 0 ? clpool_range.s%2$x
                : clpool_d == 1 ? clpool_range.s%3$x : clpool_d == 2 ? clpool_range.s%4$x : 0);
          }
          """;

  private static final String OTHERS =
      FUNCTION
          + """
          size_t clpool_position(uint clpool_d, ulong16 clpool_range) {
            return clpool_get_global_id(clpool_d, clpool_range)
                - clpool_get_global_offset(clpool_d, clpool_range);
          }
          """
          + FUNCTION
          + """
          size_t clpool_get_global_linear_id(ulong16 clpool_range) {
            return clpool_position(0, clpool_range) + clpool_get_global_size(0, clpool_range)
                * (clpool_position(1, clpool_range) + clpool_get_global_size(1, clpool_range)
                * clpool_position(2, clpool_range));
          }
          """
          + FUNCTION
          + """
          void clpool_rehearse(__global ulong *clpool_sizes) {
            if ((get_global_id(0) | get_global_id(1) | get_global_id(2)) != 0) return;
            clpool_sizes[0] = get_local_size(0);
            clpool_sizes[1] = get_local_size(1);
            clpool_sizes[2] = get_local_size(2);
          }
          """;

  private static final String PROLOGUE =
      " if (clpool_sizes) { clpool_rehearse(clpool_sizes); return; }";

  private final Outline outline;

  /** Whether each rehearses. */
  private final Map<String, Boolean> kernels;

  /** The functions that take the range. */
  private final Set<String> passing = new HashSet<>(Names.OF_RANGE);

  Rewriter(Outline outline, Map<String, Boolean> kernels) {
    this.outline = outline;
    this.kernels = kernels;
    passing.addAll(kernels.keySet());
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

  String rewrite(Text text) {
    Map<Integer, String> changes = new HashMap<>();
    outline.items.stream().filter(item -> item.text.equals(text)).forEach(i -> change(i, changes));
    StringBuilder code = new StringBuilder();
    for (int function = 0; function < Names.OF_RANGE.indexOf(Names.LINEAR_ID); function++) {
      int lane = 3 * function;
      code.append(String.format(SHIFTED, Names.OF_RANGE.get(function), lane, lane + 1, lane + 2));
    }
    return spell(text, code.append(OTHERS).toString(), changes);
  }

  /** The text after some code, with some tokens replaced. No macro can touch it a second time. */
  static String spell(Text text, String before, Map<Integer, String> changes) {
    Set<String> words = new TreeSet<>(new HashSet<>(text.get(0, text.size())));
    for (Lexer lexer = new Lexer(before); lexer.next(); ) {
      words.add(lexer.token());
    }
    StringBuilder code = new StringBuilder();
    for (String word : words) {
      if (WORD.matcher(word).matches() && !word.equals("defined")) {
        code.append("#undef ").append(word).append('\n');
      }
    }
    code.append(before);
    for (int at = 0; at <= text.size(); at++) {
      text.pragmasBefore(at).forEach(pragma -> code.append('\n').append(pragma).append('\n'));
      code.append(changes.getOrDefault(at, text.get(at))).append(text.is(at, ";") ? '\n' : ' ');
    }
    return code.append('\n').toString();
  }

  private void change(Item item, Map<Integer, String> changes) {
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
        changes.put(at, "clpool_" + name);
      }
    }
    if (item.kind == Item.Kind.FUNCTION && kernels.getOrDefault(item.name(), false)) {
      changes.put(item.body, "{" + PROLOGUE);
    }
  }
}
