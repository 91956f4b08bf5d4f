package org.clpool.worker.engine.source;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.clpool.proto.IndexStep;
import org.clpool.proto.IndexStep.Op;

/**
 * Finds the indices at which a kernel uses a pointer, as one formula of ids, sizes and arguments.
 * The pointer may appear only as `p[index]`. An index may have sums, products, choices and
 * variables that are set once. All are integers of 32 bits or more, so whatever their types, the
 * kernel's index and the formula's agree in the low 32 bits.
 */
final class Indices {
  private static final int MOST_STEPS = 1024;
  private static final Set<String> INTEGERS =
      Set.of("int", "uint", "long", "ulong", "unsigned", "signed", "size_t", "ptrdiff_t");
  private static final Map<String, Op> WORK_ITEM =
      Map.of(
          "get_global_id", Op.OP_GLOBAL_ID,
          "get_global_size", Op.OP_GLOBAL_SIZE,
          "get_group_id", Op.OP_GROUP_ID,
          "get_local_id", Op.OP_LOCAL_ID,
          "get_local_size", Op.OP_LOCAL_SIZE);

  /** What joins each later argument to those before it. */
  private static final Map<String, List<Op>> BOUNDS =
      Map.of(
          "min", List.of(Op.OP_MIN),
          "max", List.of(Op.OP_MAX),
          "clamp", List.of(Op.OP_MAX, Op.OP_MIN));

  private final Outline outline;
  private final Item kernel;
  private final Text text;
  private final List<String> assigned = new ArrayList<>();
  private final List<IndexStep> formula = new ArrayList<>();

  private Indices(Outline outline, Item kernel) {
    this.outline = outline;
    this.kernel = kernel;
    text = kernel.text;
    Step.of(kernel).forEach(step -> assigned.addAll(step.targets()));
  }

  /** Empty if the kernel may use any element. The parameter points to scalars or vectors. */
  static List<IndexStep> of(Outline outline, Item kernel, int parameter) {
    try {
      return new Indices(outline, kernel).find(kernel.parameterName(parameter));
    } catch (Unprovable e) {
      return List.of();
    }
  }

  private List<IndexStep> find(int declared) {
    // These can change what a name means, or hide where its address is taken.
    Text.require(
        declared >= 0
            && Declarator.at(outline, text, declared) != null
            && !Writes.hasUnfollowed(kernel)
            && !kernel.has("enum")
            && !kernel.has("typedef")
            && !text.any(kernel.body, kernel.to, at -> Names.isAttribute(text.get(at))));
    for (int at = kernel.body; at < kernel.to; at++) {
      if (text.is(at, text.get(declared))) {
        Text.require(text.is(at + 1, "[") && !isAddressed(at));
        boolean isFirst = formula.isEmpty();
        choice(at + 2, text.partner(at + 1));
        if (!isFirst) {
          add(Op.OP_EITHER, 0);
        }
      }
    }
    return formula;
  }

  private boolean isAddressed(int at) {
    int before = at - 1;
    while (text.is(before, "(")) {
      before--;
    }
    return text.is(before, "&") && outline.isUnary(text, before);
  }

  /** All of these tokens: `condition ? a : b`, or a sum. */
  private void choice(int from, int to) {
    int question = text.find("?", from, to);
    if (question < to) {
      int colon = text.find(":", question, to);
      Text.require(colon < to && !text.any(from, question, at -> Step.assigns(text.get(at))));
      choice(question + 1, colon);
      choice(colon + 1, to);
      add(Op.OP_EITHER, 0);
      return;
    }
    int at = product(from);
    while (text.is(at, "+") || text.is(at, "-")) {
      Op op = text.is(at, "+") ? Op.OP_ADD : Op.OP_SUBTRACT;
      at = product(at + 1);
      add(op, 0);
    }
    Text.require(at == to);
  }

  /** Like those below, it returns where its tokens end. */
  private int product(int from) {
    int at = factor(from);
    while (text.is(at, "*")) {
      at = factor(at + 1);
      add(Op.OP_MULTIPLY, 0);
    }
    return at;
  }

  private int factor(int at) {
    if (text.is(at, "(")) {
      int close = text.partner(at);
      if (isInteger(text.get(at + 1, close))) {
        return factor(close + 1);
      }
      choice(at + 1, close);
      return close + 1;
    }
    if (text.isCall(at)) {
      return call(at);
    }
    if (text.isWord(at)) {
      variable(at);
    } else {
      Text.require(text.get(at).matches("(0|[1-9]\\d{0,8})[uUlL]{0,2}"));
      add(Op.OP_NUMBER, Integer.parseInt(text.get(at).replaceAll("\\D", "")));
    }
    return at + 1;
  }

  private int call(int at) {
    Text.require(outline.named(text.get(at)).isEmpty());
    int close = text.partner(at + 1);
    Op asked = WORK_ITEM.get(text.get(at));
    if (asked != null) {
      Text.require(close == at + 3 && text.get(at + 2).matches("[012]"));
      add(asked, Integer.parseInt(text.get(at + 2)));
      return close + 1;
    }
    List<Op> joins = BOUNDS.getOrDefault(Names.builtIn(text.get(at)), List.of());
    int end = text.find(",", at + 2, close);
    Text.require(!joins.isEmpty());
    choice(at + 2, end);
    for (Op join : joins) {
      int from = end + 1;
      Text.require(from < close);
      end = text.find(",", from, close);
      choice(from, end);
      add(join, 0);
    }
    return close + 1;
  }

  private void variable(int use) {
    String name = text.get(use);
    List<Declarator> all = Declarator.of(outline, kernel, name);
    Text.require(
        all.size() == 1
            && all.get(0).stars() == 0
            && isInteger(all.get(0).type())
            && !text.any(kernel.body, kernel.to, at -> text.is(at, name) && isAddressed(at)));
    int declared = all.get(0).at();
    long assignments = assigned.stream().filter(name::equals).count();
    if (declared < kernel.body) {
      Text.require(assignments == 0);
      add(Op.OP_ARGUMENT, parameterAt(declared));
      return;
    }
    int blockEnd = text.partner(text.opening(declared));
    int end = text.find(",", declared, text.find(";", declared, blockEnd));
    Text.require(assignments == 1 && text.is(declared + 1, "=") && end < use && use < blockEnd);
    choice(declared + 2, end);
  }

  private int parameterAt(int declared) {
    int index = 0;
    for (int at = kernel.parameters + 1; at < declared; at = text.after(at)) {
      index += text.is(at, ",") ? 1 : 0;
    }
    Text.require(text.is(declared + 1, ",") || declared + 1 == text.partner(kernel.parameters));
    return index;
  }

  private static boolean isInteger(List<String> type) {
    return type.stream().anyMatch(INTEGERS::contains)
        && type.stream().allMatch(word -> INTEGERS.contains(word) || Names.is(word, "const"));
  }

  private void add(Op op, int operand) {
    Text.require(formula.size() < MOST_STEPS);
    formula.add(IndexStep.newBuilder().setOp(op).setOperand(operand).build());
  }
}
