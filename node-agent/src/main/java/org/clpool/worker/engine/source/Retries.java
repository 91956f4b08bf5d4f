package org.clpool.worker.engine.source;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Knows the loop that retries a compare-and-exchange with the value that it last saw there, as for
 * adding floats. It repeats only when another work-item has got ahead, so it waits for nobody.
 */
final class Retries {
  private static final String VARIABLE = "\\w+(?: \\. \\w+)?";
  private static final String CAST = "(?:\\( [\\w ]+ \\* \\) )?";
  private static final String EXCHANGE =
      "(?:_cl_)?atom(?:ic)?_cmpxchg \\( "
          + CAST
          + "(?<place>[^,]+) , (?<expected>"
          + VARIABLE
          + ") , [^,]+ \\)";

  /** `exchange(place, expected, new) != expected`, perhaps keeping what it saw. */
  private static final Pattern IN_CONDITION =
      Pattern.compile(
          "(?:\\( (?<seen>" + VARIABLE + ") = )?" + EXCHANGE + "(?: \\))? != \\k<expected>");

  /** `seen = exchange(place, expected, new)`, in a loop that compares the two. */
  private static final Pattern IN_BODY = Pattern.compile("(?<seen>" + VARIABLE + ") = " + EXCHANGE);

  /** The form of OpenCL C 2.0, which itself stores what it saw. */
  private static final Pattern STORING =
      Pattern.compile(
          "! (?:_cl_)?atomic_compare_exchange_\\w+ \\( [^,]+ , & (?<expected>\\w+) ,[^&|?]+ \\)");

  private Retries() {}

  static boolean isRetry(Step loop) {
    if (loop.inside.stream().anyMatch(Waiting::isJump)) {
      return false;
    }
    String condition = spelt(loop);
    Matcher call = STORING.matcher(condition);
    if (call.matches()) {
      String expected = call.group("expected");
      return writers(loop, expected).isEmpty() && !isAddressed(loop, expected);
    }
    call = IN_CONDITION.matcher(condition);
    if (call.matches()) {
      String seen = call.group("seen");
      return (seen == null || writers(loop, seen).isEmpty()) && isRefreshed(loop, call);
    }
    for (Step step : loop.inside) {
      call = IN_BODY.matcher(spelt(step));
      if (call.matches() && loop.equals(step.guard)) {
        String seen = call.group("seen");
        String expected = call.group("expected");
        return (condition.equals(seen + " != " + expected)
                || condition.equals(expected + " != " + seen))
            && writers(loop, seen).equals(List.of(step))
            && isRefreshed(loop, call);
      }
    }
    return false;
  }

  /** Whether each round sets the expected value, and only to what the place held. */
  private static boolean isRefreshed(Step loop, Matcher call) {
    String expected = root(call.group("expected"));
    List<Step> writers = writers(loop, expected);
    if (writers.size() != 1 || !loop.equals(writers.get(0).guard) || isAddressed(loop, expected)) {
      return false;
    }
    String place = call.group("place");
    String seen = call.group("seen");
    String sources =
        Pattern.quote(place.startsWith("& ") ? place.substring(2) : "* " + place)
            + (seen == null ? "" : "|" + root(seen) + "(?: \\. \\w+)?");
    return spelt(writers.get(0)).matches(expected + "(?: \\. \\w+)? = (?:" + sources + ")");
  }

  private static List<Step> writers(Step loop, String variable) {
    return loop.inside.stream().filter(step -> step.targets().contains(root(variable))).toList();
  }

  private static boolean isAddressed(Step loop, String variable) {
    return loop.inside.stream()
        .anyMatch(step -> (spelt(step) + " ").contains("& " + variable + " "));
  }

  private static String root(String variable) {
    return variable.split(" ", -1)[0];
  }

  private static String spelt(Step step) {
    return String.join(" ", step.tokens());
  }
}
