package org.clpool.worker.program;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.worker.Limits;
import org.clpool.worker.driver.ClException;

/** A program's build options, checked against a list so that none reaches the node's files. */
final class BuildOptions {
  private static final Pattern ALLOWED =
      Pattern.compile(
          String.join(
              "|",
              "-w|-g|-Werror|-O[0-5s]?|-create-library|-enable-link-options",
              "-cl-std=[A-Za-z0-9.+]+",
              "-cl-(single-precision-constant|denorms-are-zero|opt-disable|strict-aliasing)",
              "-cl-(fp32-correctly-rounded-divide-sqrt|mad-enable|no-signed-zeroe?s)",
              "-cl-(unsafe-math-optimizations|finite-math-only|fast-relaxed-math)",
              "-cl-(uniform-work-group-size|no-subgroup-ifp|kernel-arg-info)",
              "-cl-nv-[a-z-]+(=\\w+)?|-nv-m(32|64)",
              "-cl-intel-(greater-than-4GB-buffer-required|no-prera-scheduling)",
              "-cl-intel-(\\d+-GRF-per-thread|enable-auto-large-GRF-mode)",
              "-cl-arm-non-uniform-work-group-size",
              "-f(no-)?bin-(source|llvmir|amdil|exe)|-legacy|-m(no-)?(wavefrontsize64|cumode)",
              "-W(no-)?[a-z][a-z0-9-]+"));

  /** The options whose number may be the next word. */
  private static final Pattern TAKES_NUMBER = Pattern.compile("-cl-nv-(maxrregcount|opt-level)");

  private static final Pattern MACRO =
      Pattern.compile("[\"']?([A-Za-z_$][\\w$]*)([=(\"'].*)?", Pattern.DOTALL);

  /** Drivers disagree about quotes, so one may take a word within a value for an option. */
  private static final Pattern HIDDEN_OPTION =
      Pattern.compile("\\s[\"']?(@|-(-[a-z]{3}|I[\\s/.]|X[a-z]|include|imacros|load|fplugin))");

  private static final Pattern NEWER_LANGUAGE = Pattern.compile("-cl-std=(?i:CL[23]\\.\\d|CLC.*)");
  private static final String LANGUAGE_3 = "-cl-std=CL3.0";

  private final List<String> words;
  private final Set<String> macros = new HashSet<>();

  /** Throws {@code refusal}, naming the option, unless all are allowed. */
  BuildOptions(String text, int refusal) {
    if (text.length() > Limits.OPTIONS_BYTES || text.indexOf('\0') >= 0) {
      throw new ClException(refusal, "the build options are over 1 MiB or hold a NUL");
    }
    words = split(text, refusal);
    for (int i = 0; i < words.size(); i++) {
      String word = words.get(i);
      boolean hasNext = i + 1 < words.size();
      if (word.startsWith("-D") || word.startsWith("-U")) {
        String macro = word.length() == 2 && hasNext ? words.get(++i) : word.substring(2);
        Matcher name = MACRO.matcher(macro);
        if (!name.matches() || HIDDEN_OPTION.matcher(macro).find()) {
          throw refuse(refusal, word.substring(0, 2) + macro);
        }
        macros.add(name.group(1));
      } else if (!ALLOWED.matcher(word).matches()) {
        throw refuse(refusal, word);
      } else if (hasNext
          && TAKES_NUMBER.matcher(word).matches()
          && words.get(i + 1).matches("\\d+")) {
        i++;
      }
    }
  }

  /** Whether the program itself defines or undefines this macro. */
  boolean names(String macro) {
    return macros.contains(macro);
  }

  boolean createsLibrary() {
    return words.contains("-create-library");
  }

  boolean asksForLanguage3() {
    return words.contains(LANGUAGE_3);
  }

  boolean allowsNonUniformGroups() {
    return words.contains("-cl-arm-non-uniform-work-group-size")
        || (!words.contains("-cl-uniform-work-group-size")
            && words.stream().anyMatch(word -> NEWER_LANGUAGE.matcher(word).matches()));
  }

  /** The options for the driver. A 2.x compiler gets OpenCL C 2.0, which holds all of 3.0. */
  String forDriver(boolean version2, boolean argumentInfo) {
    List<String> all = new ArrayList<>(words);
    if (version2) {
      all.replaceAll(word -> word.equals(LANGUAGE_3) ? "-cl-std=CL2.0" : word);
    }
    if (argumentInfo && !all.contains("-cl-kernel-arg-info")) {
      all.add("-cl-kernel-arg-info");
    }
    return String.join(" ", all);
  }

  /** Splits at white space outside quotes. The words keep their quotes, for the driver. */
  private static List<String> split(String text, int refusal) {
    List<String> words = new ArrayList<>();
    int start = -1;
    char quote = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (quote == 0 && (c == ' ' || (c >= '\t' && c <= '\r'))) {
        if (start >= 0) {
          words.add(text.substring(start, i));
        }
        start = -1;
        continue;
      }
      start = start < 0 ? i : start;
      if (c == '\\') {
        i++;
      } else if (c == quote) {
        quote = 0;
      } else if (quote == 0 && (c == '"' || c == '\'')) {
        quote = c;
      }
    }
    if (quote != 0) {
      throw new ClException(
          refusal, "the build option " + text.substring(start) + " has no closing quote");
    }
    if (start >= 0) {
      words.add(text.substring(start));
    }
    return words;
  }

  private static ClException refuse(int status, String option) {
    return new ClException(
        status,
        "the pool does not allow the build option " + option + "; leave it out, or correct it");
  }
}
