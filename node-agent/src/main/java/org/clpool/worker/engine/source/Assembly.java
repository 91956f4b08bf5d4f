package org.clpool.worker.engine.source;

import java.util.regex.Pattern;

/** Knows the inline assembly of NVIDIA and AMD that only computes on its operands. */
final class Assembly {
  private static final String PTX =
      "(?:addc?|subc?|mul|madc?|shf|shl|shr|prmt|lop3|bfe|bfi|mov|and|or|xor|not|popc|clz|brev"
          + "|vshl|vshr)(?:\\.\\w+)++";
  private static final String GCN =
      "(?i:v_(?:alignbit|alignbyte|perm|bfe|bfi|add3|xor3|or3|and_or|lshl_or|lshl_add|xad)_\\w+)";

  /** Operands and numbers, but no named register and no memory. */
  private static final String OPERANDS = "(?:%\\d+|0[xX]\\p{XDigit}+|[\\d\\s,{}-])*+";

  private static final Pattern ARITHMETIC =
      Pattern.compile("(?:[\\s{}]*+(?:" + PTX + "|" + GCN + ")" + OPERANDS + ";?)*+[\\s{}]*+");

  private Assembly() {}

  static boolean onlyComputes(Item item) {
    Text text = item.text;
    return !text.any(
        item.from,
        item.to,
        at -> Names.is(text.get(at), "asm") && (at < item.body || !isArithmetic(text, at + 1)));
  }

  private static boolean isArithmetic(Text text, int from) {
    int open = Names.is(text.get(from), "volatile") ? from + 1 : from;
    StringBuilder code = new StringBuilder();
    for (int at = open + 1; text.get(at).startsWith("\""); at++) {
      code.append(text.get(at), 1, text.get(at).length() - 1);
    }
    return text.is(open, "(")
        && !code.isEmpty()
        && ARITHMETIC.matcher(code.toString().replaceAll("\\\\[nt]", " ")).matches();
  }
}
