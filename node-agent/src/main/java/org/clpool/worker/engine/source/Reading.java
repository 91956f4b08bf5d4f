package org.clpool.worker.engine.source;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.clpool.proto.IndexStep;

/** Judges each kernel of a preprocessed program by what it can reach. */
public final class Reading {
  private static final Pattern LOOSE =
      Pattern.compile(".*(reassociate|reciprocal|float_control).*");

  /** A type, a function that gives one, or a number. */
  private static final Pattern FLOATING =
      Pattern.compile(
          "\\w*(float|double|half|read_image[fh]|_Float|__fp16)\\w*"
              + "|\\.\\d.*|\\d.*\\..*|\\d+[eE].*|0[xX].*[pP].*");

  private final List<Text> units;
  private final Outline outline;
  private final Waiting waiting;

  public Reading(List<Text> units, boolean optimized) {
    this.units = units;
    outline = new Outline(units);
    waiting = new Waiting(outline, optimized);
    for (String name : Names.OF_RANGE) {
      if (!outline.named(name).isEmpty()) {
        throw new Unprovable("the program redefines a work-item function");
      }
    }
  }

  /** Throws {@link Unprovable} if the kernel must never run in pieces. */
  public Traits traits(String kernel) {
    Set<Item> reach = reach(kernel);
    reach.forEach(this::checkCalls);
    Set<String> builtIns = outline.builtIns(reach);
    return new Traits(
        reach.stream().anyMatch(Waiting::hasLoops),
        reach.stream().anyMatch(waiting::isPossibleIn),
        Names.OF_RANGE.stream().anyMatch(n -> !n.equals(Names.GLOBAL_ID) && builtIns.contains(n)),
        rehearses(kernel),
        reach.stream().anyMatch(Reading::hasVariable),
        builtIns.stream().anyMatch(name -> name.contains("sub_group")),
        reach.stream().anyMatch(Reading::hasFloats),
        units.stream().flatMap(unit -> unit.pragmas().stream()).anyMatch(LOOSE.asMatchPredicate()),
        // An enum's constants have no item of their own, so any declaration may matter.
        outline.items.stream()
            .filter(item -> item.kind != Item.Kind.FUNCTION || reach.contains(item))
            .anyMatch(Reading::tellsBuilds));
  }

  /** The source of the sliced form, for each unit, given all kernels. See {@link Rewriter}. */
  public List<String> slicedForm(List<String> kernels) {
    Map<String, Boolean> rehearsing = new HashMap<>();
    kernels.forEach(kernel -> rehearsing.put(kernel, rehearses(kernel)));
    Rewriter rewriter = new Rewriter(outline, rehearsing);
    return IntStream.range(0, units.size())
        .mapToObj(unit -> rewriter.rewrite(units.get(unit), unit))
        .toList();
  }

  /** Throws {@link Unprovable} if the kernel must run on one device. */
  public Splitting splitting(String kernel) {
    return new Splitting(outline, kernel(kernel));
  }

  /** Of a kernel whose {@link #traits} are known. */
  public boolean neverWrites(String kernel, int parameter) {
    return Writes.areImpossible(outline, kernel(kernel), parameter);
  }

  /** See {@link Indices#of}. Of a kernel whose {@link #traits} are known. */
  public List<IndexStep> indices(String kernel, int parameter) {
    return Indices.of(outline, kernel(kernel), parameter);
  }

  public int unitOf(String kernel) {
    return units.indexOf(kernel(kernel).text);
  }

  /** A program whose one kernel requires a work-group of the size that such a pointer points to. */
  public String sizeQuestion(String kernel, String pointerType) {
    return Rewriter.spell(
        "",
        outline.itemsOf(kernel(kernel).text),
        item -> item.kind == Item.Kind.TYPE || item.kind == Item.Kind.CONSTANT,
        Map.of(),
        "__kernel __attribute__((reqd_work_group_size(sizeof(*("
            + pointerType
            + ")0), 1, 1))) void clpool_size(void) {}");
  }

  private boolean rehearses(String kernel) {
    return outline.builtIns(reach(kernel)).stream().noneMatch(Names::isBarrier);
  }

  private Set<Item> reach(String kernel) {
    return outline.reach(kernel(kernel));
  }

  private Item kernel(String kernel) {
    List<Item> found =
        outline.named(kernel).stream().filter(item -> item.kind == Item.Kind.FUNCTION).toList();
    Text.require(found.size() == 1);
    return found.get(0);
  }

  private static boolean hasVariable(Item item) {
    Text text = item.text;
    return item.kind == Item.Kind.VARIABLE
        || text.any(
            item.body,
            item.to,
            at -> text.is(at, "static") && new Item(text, at).kind != Item.Kind.CONSTANT);
  }

  private static boolean hasFloats(Item item) {
    return item.text.any(item.from, item.to, at -> FLOATING.matcher(item.text.get(at)).matches());
  }

  /** A function's signature shows the parameters that the sliced form adds. */
  private static boolean tellsBuilds(Item item) {
    Text text = item.text;
    return text.any(
        item.from,
        item.to,
        at -> text.is(at, "__PRETTY_FUNCTION__") || text.get(at).contains(Expansion.BUILD));
  }

  /** Refuses what could learn where a work-item is by other means than the work-item functions. */
  private void checkCalls(Item item) {
    Text text = item.text;
    if (item.has("asm") && !Assembly.onlyComputes(item)) {
      throw new Unprovable("it has inline assembly");
    }
    boolean isForeign =
        item.kind == Item.Kind.PROTOTYPE
            ? item.names.stream().anyMatch(name -> !outline.declares(name, Item.Kind.FUNCTION))
            : item.has("extern") && item.words.stream().anyMatch(Reading::isReserved);
    if (isForeign
        || item.words.stream().anyMatch(Names::isVendors)
        || item.calls.stream().anyMatch(this::isCompilersOwn)) {
      throw new Unprovable("it calls the compiler's own functions");
    }
    // A block, or parentheses around a function's name, hides a call.
    if (text.any(item.body, item.to, at -> text.is(at, "^") && outline.isUnary(text, at))
        || text.any(item.from, item.to, at -> hidesCall(item, at))) {
      throw new Unprovable("it calls a function in a way that the pool does not follow");
    }
  }

  private boolean isCompilersOwn(String function) {
    return Names.isCompilersOwn(Names.builtIn(function))
        && !Names.is(function, "asm")
        && outline.named(function).isEmpty();
  }

  private static boolean isReserved(String word) {
    return word.startsWith("_")
        && !Names.isQualifier(word)
        && !Names.is(word, "kernel")
        && !word.startsWith("_cl_");
  }

  private boolean hidesCall(Item item, int at) {
    Text text = item.text;
    if (text.is(at + 1, "(")) {
      return at < item.body && Names.OF_RANGE.contains(text.get(at));
    }
    return Names.OF_RANGE.contains(text.get(at))
        || (text.is(at - 1, "(")
            && text.is(at + 1, ")")
            && text.is(at + 2, "(")
            && text.isWord(at)
            && isFunction(text.get(at)));
  }

  private boolean isFunction(String word) {
    String name = Names.builtIn(word);
    return outline.declares(word, Item.Kind.FUNCTION)
        || (Names.isCompilersOwn(name) && !outline.isType(word))
        || Names.synchronizes(name)
        || Names.readsMemory(name)
        || Names.seesGroups(name)
        || name.equals("printf");
  }
}
