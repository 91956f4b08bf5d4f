package org.clpool.cli.check;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.clpool.proto.UserException;

/** The cases of clpool-behaviour. They share a process until one of them fails or ends it. */
final class Behaviour {
  /** Stands for what a process does after its last case. */
  private static final String END = "process.ends_well";

  /** By name: "anywhere", "pool", or "crash" for those that make a kernel fault. */
  private final Map<String, String> kinds = new LinkedHashMap<>();

  Behaviour(Route route, Predicate<String> wanted) {
    Outcome listing = route.run("behaviour", "--list");
    if (!listing.ok()) {
      throw new UserException("cannot list the cases: " + String.join("; ", listing.output()));
    }
    for (String line : listing.output()) {
      String[] words = line.split(" ", -1);
      if (words.length == 2 && wanted.test(words[1])) {
        kinds.put(words[1], words[0]);
      }
    }
  }

  boolean isEmpty() {
    return kinds.isEmpty();
  }

  void run(Route route, Device device, BiConsumer<String, Outcome> results) {
    Deque<String> left = new ArrayDeque<>();
    kinds.forEach(
        (name, kind) -> {
          // A fault in a kernel can make a card's driver reset the card, under its other users too.
          boolean safe = !kind.equals("crash") || device.isCpu();
          if (kind.equals("anywhere") || (route.pooled() && safe)) {
            left.add(name);
          }
        });
    while (!left.isEmpty()) {
      try (Child child = route.start("behaviour", List.copyOf(left))) {
        takeUntilFailure(child, left, results);
      }
    }
  }

  /** Takes at least one case from {@code left}, which is in the program's order. */
  private static void takeUntilFailure(
      Child child, Deque<String> left, BiConsumer<String, Outcome> results) {
    List<String> output = new ArrayList<>();
    while (!left.isEmpty()) {
      String line = child.nextLine();
      String name = left.element();
      if (line == null) {
        results.accept(left.remove(), Outcome.failed(output, child.ending()));
        return;
      }
      // What a driver has printed before may lack its newline.
      if (line.endsWith("FAILED " + name)) {
        results.accept(left.remove(), Outcome.failed(output));
        return;
      }
      if (line.endsWith("ok " + name)) {
        results.accept(left.remove(), Outcome.passed(List.of()));
      } else if (line.endsWith("skipped " + name)) {
        left.remove();
      } else {
        output.add(line);
        continue;
      }
      output.clear();
      child.renewPatience();
    }
    results.accept(END, child.outcome());
  }
}
