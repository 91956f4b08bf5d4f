package org.clpool.cli.check;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.clpool.proto.Text;

/**
 * All that was run on one device by one route.
 *
 * @param outcomes by the name of the case
 */
record Trial(String route, Map<String, Outcome> outcomes) {
  /** One kernel. Where that fails, each other case would only fail, or hang, in the same way. */
  static final String START = "start";

  static final String BENCHMARK = "benchmark";
  private static final String MODEL = "random-model";
  private static final String FAULT = "fault";

  /** The cases besides those of {@link Behaviour}. */
  static final List<String> OWN_CASES = List.of(START, MODEL, FAULT, BENCHMARK);

  /** Reports its progress on standard error. */
  static Trial run(Device device, Route toAll, Behaviour behaviour, Predicate<String> wanted) {
    Route route = toAll.to(device);
    System.err.println(Text.harmless(device.fact("name")) + ", " + route.name() + ":");
    Trial trial = new Trial(route.name(), new LinkedHashMap<>());
    Outcome start = route.run("steps");
    trial.add(START, start);
    if (start.ok()) {
      trial.addIf(wanted, BENCHMARK, () -> route.run("bench"));
      behaviour.run(route, device, trial::add);
      trial.addIf(wanted, MODEL, () -> model(route));
      trial.addIf(wanted, FAULT, () -> Fault.run(route));
    }
    return trial;
  }

  /** The pool must also take the valid commands that break some drivers. */
  private static Outcome model(Route route) {
    return route.pooled() ? route.run(MODEL) : route.run(MODEL, "--gentle");
  }

  boolean passed(String name) {
    Outcome outcome = outcomes.get(name);
    return outcome != null && outcome.ok();
  }

  boolean failed(String name) {
    return outcomes.containsKey(name) && !passed(name);
  }

  private void addIf(Predicate<String> wanted, String name, Supplier<Outcome> work) {
    if (wanted.test(name)) {
      add(name, work.get());
    }
  }

  private void add(String name, Outcome outcome) {
    outcomes.put(name, outcome);
    System.err.println((outcome.ok() ? "  ok     " : "  failed ") + name);
  }
}
