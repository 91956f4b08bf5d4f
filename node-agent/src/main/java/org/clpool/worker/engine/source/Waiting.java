package org.clpool.worker.engine.source;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Tells the functions that cannot wait for another work-group. A slice ends before the next starts,
 * so a group that waited for a later one would wait for ever.
 *
 * <p>A wait is a loop whose end depends on memory that it reads again and again. So for each loop
 * this gathers the steps that decide its end, and looks for a read among them.
 */
final class Waiting {
  private static final Set<String> JUMPS = Set.of("break", "continue", "return", "goto");
  private static final Set<String> LOOPS = Set.of("for", "while", "goto");
  private static final Set<String> UP = Set.of("++", "+=", "*=", "<<=");
  private static final Set<String> DOWN = Set.of("--", "-=", "/=", ">>=");

  /** The strides that bring a counter to each kind of bound. */
  private static final Map<String, Set<String>> TOWARDS =
      Map.of("<", UP, "<=", UP, ">", DOWN, ">=", DOWN);

  private final Outline outline;
  private final boolean optimized;
  private final Map<Item, Boolean> verdicts = new HashMap<>();
  private final Map<String, Boolean> synchronizing = new HashMap<>();
  private final Map<String, Boolean> reading = new HashMap<>();

  /** Without the optimizer, all memory is as good as volatile. */
  Waiting(Outline outline, boolean optimized) {
    this.outline = outline;
    this.optimized = optimized;
  }

  static boolean hasLoops(Item item) {
    return LOOPS.stream().anyMatch(item.words::contains);
  }

  /** Of the function's own loops, not those of the functions that it calls. */
  boolean isPossibleIn(Item item) {
    return item.kind == Item.Kind.FUNCTION && verdicts.computeIfAbsent(item, this::judge);
  }

  private boolean judge(Item function) {
    boolean recurs =
        function.calls.contains(function.name())
            ? !outline.mayBeBuiltIn(function.name())
            : outline.reach(function).stream().anyMatch(i -> i.calls.contains(function.name()));
    if (!recurs && !hasLoops(function)) {
      return false;
    }
    List<Step> steps = Step.of(function);
    if (recurs || steps.stream().anyMatch(step -> hidesLoop(function, step))) {
      return !optimized || synchronizes(function.name());
    }
    Body body = new Body(function);
    return steps.stream().anyMatch(step -> step.kind == Step.Kind.LOOP && body.mayWait(step));
  }

  /** A jump backwards, or a statement within an expression. */
  private static boolean hidesLoop(Item function, Step step) {
    Text text = step.text;
    if (step.startsWith("goto")) {
      String label = text.get(step.from + 1);
      return !text.isWord(step.from + 1)
          || text.any(function.body, step.from, at -> text.is(at, label) && text.is(at + 1, ":"));
    }
    return text.any(
        step.from + 1,
        step.to,
        at -> LOOPS.contains(text.get(at)) || JUMPS.contains(text.get(at)) || text.is(at, "if"));
  }

  private boolean synchronizes(String function) {
    Predicate<Item> does =
        item ->
            item.has("volatile") || outline.builtIns(item).stream().anyMatch(Names::synchronizes);
    return synchronizing.computeIfAbsent(
        function,
        name ->
            (outline.mayBeBuiltIn(name) && Names.synchronizes(Names.builtIn(name)))
                || outline.leadsTo(name, does));
  }

  private boolean reads(String function) {
    Predicate<Item> does =
        item ->
            item.kind == Item.Kind.VARIABLE
                || item.text.any(
                    item.body, item.to, at -> isAccess(item.text, at) || item.text.is(at, "static"))
                || outline.builtIns(item).stream().anyMatch(Names::readsMemory);
    return reading.computeIfAbsent(
        function,
        name ->
            (outline.mayBeBuiltIn(name) && Names.readsMemory(Names.builtIn(name)))
                || outline.leadsTo(name, does));
  }

  private boolean isAccess(Text text, int at) {
    return text.is(at, "[") || text.is(at, "->") || (text.is(at, "*") && outline.isUnary(text, at));
  }

  /** The loops of one function. */
  private final class Body {
    private final Text text;
    private final List<String> parameters;
    private final boolean isVolatile;

    /** Variables that can change with no assignment to their names. */
    private final Set<String> exposed = new HashSet<>();

    Body(Item function) {
      text = function.text;
      parameters = text.get(function.parameters, function.body);
      isVolatile =
          !optimized
              || function.has("volatile")
              || function.has("typeof")
              || function.has("auto_type")
              || function.words.stream().anyMatch(this::isVolatile);
      for (int at = function.body; at < function.to; at++) {
        if (text.is(at, "&") && outline.isUnary(text, at)) {
          int name = at + 1;
          while (text.is(name, "(")) {
            name++;
          }
          exposed.add(text.get(name));
        } else if (text.is(at, "static")) {
          exposed.addAll(new Item(text, at).names);
        }
      }
    }

    private boolean isVolatile(String word) {
      return outline.named(word).stream()
          .filter(item -> item.kind != Item.Kind.FUNCTION && item.kind != Item.Kind.PROTOTYPE)
          .flatMap(item -> outline.reach(item).stream())
          .anyMatch(item -> item.has("volatile"));
    }

    boolean mayWait(Step loop) {
      boolean counted = isCounted(loop);
      Set<Step> deciding = deciding(loop, counted);
      if (deciding.stream().noneMatch(step -> readsMemory(step.from, step.to))) {
        return false;
      }
      if (isVolatile || synchronizes(loop) || loop.inside.stream().anyMatch(this::synchronizes)) {
        return !Retries.isRetry(loop);
      }
      // Such a read races, so no correct kernel waits by it. Still, a loop may work by luck if it
      // keeps nothing from one round to the next, and so can only be waiting.
      return !counted && !advances(deciding);
    }

    private boolean synchronizes(Step step) {
      return text.any(
          step.from, step.to, at -> text.isCall(at) && Waiting.this.synchronizes(text.get(at)));
    }

    private boolean readsMemory(int from, int to) {
      return text.any(
          from,
          to,
          at ->
              isAccess(text, at)
                  || (text.isCall(at) && reads(text.get(at)))
                  || exposed.contains(text.get(at))
                  || outline.declares(text.get(at), Item.Kind.VARIABLE));
    }

    /** Whether it is `for (…; i < bound; i += stride)`, which ends whatever other groups do. */
    private boolean isCounted(Step loop) {
      String counter = text.get(loop.from);
      Set<String> strides = TOWARDS.get(text.get(loop.from + 1));
      if (!text.is(loop.to, ";")
          || strides == null
          || exposed.contains(counter)
          || synchronizes(loop)
          || !loop.targets().isEmpty()
          || Set.of("||", "?", ",", "|", "^", "==", "!=").stream()
              .anyMatch(operator -> text.find(operator, loop.from, loop.to) < loop.to)) {
        return false;
      }
      List<Step> writers =
          loop.inside.stream().filter(step -> step.targets().contains(counter)).toList();
      Step stride = loop.inside.get(0);
      return writers.equals(List.of(stride))
          && stride.tokens().stream().anyMatch(strides::contains)
          && closure(loop, List.of(loop)).stream()
              .noneMatch(step -> !step.equals(loop) && readsMemory(step.from, step.to));
    }

    /** The steps that decide when the loop ends. */
    private Set<Step> deciding(Step loop, boolean counted) {
      // What follows an `&&` can end it early, as a `break` can.
      boolean onlyCounts = counted && !readsMemory(text.find("&&", loop.from, loop.to), loop.to);
      if (onlyCounts && loop.inside.stream().noneMatch(step -> leaves(step, loop))) {
        return Set.of();
      }
      List<Step> seeds = new ArrayList<>(onlyCounts ? List.of() : List.of(loop));
      seeds.addAll(guardsOfJumps(loop));
      return closure(loop, seeds);
    }

    /** Adds each step in the loop that guards one of these, or changes a variable of theirs. */
    private Set<Step> closure(Step loop, List<Step> seeds) {
      Map<String, List<Step>> writers = new HashMap<>();
      for (Step step : loop.inside) {
        step.targets().forEach(t -> writers.computeIfAbsent(t, n -> new ArrayList<>()).add(step));
      }
      Set<Step> found = new LinkedHashSet<>(seeds);
      for (ArrayDeque<Step> open = new ArrayDeque<>(found); !open.isEmpty(); ) {
        Step step = open.pop();
        Step guard = step.guard;
        if (!step.equals(loop) && guard != null && !guard.equals(loop) && found.add(guard)) {
          open.add(guard);
        }
        for (String token : step.tokens()) {
          List<Step> more = writers.remove(token);
          if (more != null) {
            more.stream().filter(found::add).forEach(open::add);
          }
        }
      }
      return found;
    }

    private boolean advances(Set<Step> deciding) {
      List<Step> steps = deciding.stream().filter(step -> !storesResult(step)).toList();
      Set<String> changed = new HashSet<>();
      steps.forEach(step -> changed.addAll(step.targets()));
      for (Step step : steps) {
        boolean assigns = !step.targets().isEmpty();
        if (text.any(
            step.from,
            step.to,
            at ->
                (Step.assigns(text.get(at)) && !text.is(at, "="))
                    || exposed.contains(text.get(at))
                    || (assigns && changed.contains(text.get(at)) && !step.isTarget(at)))) {
          return true;
        }
      }
      return false;
    }

    private boolean storesResult(Step step) {
      return text.is(step.from + 1, "[") && parameters.contains(text.get(step.from));
    }
  }

  private static List<Step> guardsOfJumps(Step loop) {
    List<Step> guards = new ArrayList<>();
    for (Step step : loop.inside) {
      if (isJump(step) && step.guard != null && !step.guard.equals(loop)) {
        guards.add(step.guard);
      }
    }
    return guards;
  }

  static boolean isJump(Step step) {
    return JUMPS.stream().anyMatch(step::startsWith);
  }

  private static boolean leaves(Step step, Step loop) {
    Step left = step.guard;
    while (left != null && left.kind == Step.Kind.BRANCH) {
      left = left.guard;
    }
    return step.startsWith("return")
        || step.startsWith("goto")
        || (step.startsWith("break") && loop.equals(left));
  }
}
