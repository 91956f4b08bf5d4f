package org.clpool.cli.setup;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The text of a service's file in /etc/default, whose variable OPTIONS holds its flags. */
record OptionsFile(String text) {
  /** As systemd reads it: a value is quoted, or runs to the end of a line that is not continued. */
  private static final Pattern ASSIGNMENT =
      Pattern.compile(
          "(?ms)^[ \\t]*(\\w+)[ \\t]*=[ \\t]*"
              + "(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|'([^']*)'|((?:[^\\n\\\\]++|\\\\.)*+))");

  /** Every variable, without its quotes. */
  Map<String, String> variables() {
    Map<String, String> all = new HashMap<>();
    ASSIGNMENT.matcher(text).results().forEach(found -> all.put(found.group(1), value(found)));
    return all;
  }

  /** A flag's value. */
  Optional<String> option(String flag) {
    Matcher found = pattern(flag).matcher(variables().getOrDefault("OPTIONS", ""));
    return found.find() ? Optional.of(found.group(1)) : Optional.empty();
  }

  /** The file with this flag set, and all else as it was. */
  OptionsFile with(String flag, Object value) {
    Optional<MatchResult> last =
        ASSIGNMENT
            .matcher(text)
            .results()
            .filter(found -> found.group(1).equals("OPTIONS"))
            .reduce((earlier, later) -> later);
    if (last.isEmpty()) {
      String end = text.isEmpty() || text.endsWith("\n") ? "" : "\n";
      return new OptionsFile(text + end + "OPTIONS=\"" + flag + " " + value + "\"\n");
    }
    MatchResult options = last.get();
    int group = valueGroup(options);
    Matcher old = pattern(flag).matcher(text).region(options.start(group), options.end(group));
    return new OptionsFile(
        old.find()
            ? text.substring(0, old.start(1)) + value + text.substring(old.end(1))
            : text.substring(0, options.end(group))
                + (options.group(group).isEmpty() ? "" : " ")
                + (flag + " " + value)
                + text.substring(options.end(group)));
  }

  private static Pattern pattern(String flag) {
    return Pattern.compile("(?<!\\S)" + flag + "(?:=|[\\s\\\\]+)([^\\s\\\\]+)");
  }

  private static String value(MatchResult assignment) {
    return assignment.group(valueGroup(assignment)).replace("\\\n", "").strip();
  }

  private static int valueGroup(MatchResult assignment) {
    return assignment.start(2) >= 0 ? 2 : assignment.start(3) >= 0 ? 3 : 4;
  }
}
