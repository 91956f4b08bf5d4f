package org.clpool.worker.engine.program;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.clpool.worker.driver.ClException;
import org.clpool.worker.engine.contract.Limits;

/** A program's build options, checked against a list so that none reaches the node's files. */
final class BuildOptions {
  private static final Pattern ALLOWED =
      Pattern.compile(
          String.join(
              "|",
              "-w|-g|-Werror|-O[0-5s]?|-create-library|-enable-link-options",
              "-cl-std=(?!(?i:CL3\\.[1-9]|CL[4-9]))[A-Za-z0-9.+]+",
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

  /** Its groups are the macro's name and all that follows. */
  private static final Pattern MACRO =
      Pattern.compile(
          "\"?-[DU]\\s*[\"']?([A-Za-z_$\\x80-\\xFF][\\w$\\x80-\\xFF]*+)(.*)", Pattern.DOTALL);

  /** The bytes at which, or because of which, some driver may end an option. */
  private static final String BREAKS = "\\x00-\\x20\"'\\\\\\x7F-\\xFF";

  private static final Pattern PIECE = Pattern.compile("[^" + BREAKS + "]+");

  /** A piece that would be an option or a path if it were cut off. */
  private static final Pattern DOUBTFUL =
      Pattern.compile("[" + BREAKS + "]([-@]|[^" + BREAKS + "]*/)");

  private static final String CUT = "clpool_cut";

  /**
   * Compiles with the options of {@link #rehearse} only if the driver cuts no piece off a macro.
   */
  static final String REHEARSAL_SOURCE =
      "#ifdef " + CUT + "\n#error\n#endif\nkernel void rehearse(global int *a) {}\n";

  private static final Pattern NEWER_LANGUAGE = Pattern.compile("-cl-std=(?i:CL[23]\\.\\d|CLC.*)");
  private static final Pattern WITH_VARIABLES =
      Pattern.compile("-cl-std=(?i:CL2\\.\\d|.*\\+\\+.*)");
  private static final String LANGUAGE_3 = "-cl-std=CL3.0";

  private final List<String> words = new ArrayList<>();
  private final int refusal;
  private final Set<String> macros = new HashSet<>();
  private final List<String> doubtful = new ArrayList<>();
  private final List<String> rehearsed = new ArrayList<>();

  /** Throws {@code refusal}, naming the option, unless all are allowed. */
  BuildOptions(List<String> given, int refusal) {
    this.refusal = refusal;
    if (given.stream().mapToLong(word -> word.length() + 1L).sum() > Limits.OPTIONS_BYTES
        || given.stream().anyMatch(word -> word.indexOf('\0') >= 0)) {
      throw new ClException(refusal, "the build options are over 1 MiB or hold a NUL");
    }
    String previous = "";
    for (String word : given) {
      Matcher macro = MACRO.matcher(word);
      if (macro.matches()) {
        addMacro(word, macro);
      } else if (ALLOWED.matcher(unquoted(word)).matches()
          || (TAKES_NUMBER.matcher(previous).matches() && word.matches("\\d+"))) {
        words.add(unquoted(word));
        rehearsed.add("-w");
      } else {
        throw new ClException(
            refusal,
            "the pool does not allow the build option " + word + "; leave it out, or correct it");
      }
      previous = word;
    }
  }

  static BuildOptions of(List<ByteString> given, int refusal) {
    return new BuildOptions(
        given.stream().map(word -> word.toString(ISO_8859_1)).toList(), refusal);
  }

  private void addMacro(String word, Matcher macro) {
    String flag = word.substring(0, macro.start(1));
    String name = flag.contains("D") ? AbsentFunctions.forOption(macro.group(1)) : macro.group(1);
    String value = macro.group(2);
    words.add(flag + name + value);
    macros.add(name);
    if (DOUBTFUL.matcher(value).find()) {
      doubtful.add(word);
    }
    String head = flag + "clpool_" + rehearsed.size() + "=";
    rehearsed.add(head + PIECE.matcher(value).replaceAll("-D" + CUT + "=1"));
  }

  /**
   * Drivers disagree about quotes, so one may take a piece of a macro's value for an option. Where
   * that would matter, the driver is first shown the same quotes and spaces around harmless pieces.
   */
  void rehearse(Predicate<String> compilesWith) {
    if (!doubtful.isEmpty() && !compilesWith.test(String.join(" ", rehearsed))) {
      throw new ClException(
          refusal,
          "the node's driver would not take "
              + String.join(" or ", doubtful)
              + " as one option; put the value in double quotes, with no tab or line break");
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

  /** Whether it names a language with variables that outlast a launch. In 3.0 they are optional. */
  boolean allowsVariables(boolean deviceHasThem) {
    return (deviceHasThem && words.stream().anyMatch(NEWER_LANGUAGE.asMatchPredicate()))
        || words.stream().anyMatch(word -> WITH_VARIABLES.matcher(word).matches());
  }

  boolean asksForUniformGroups() {
    return words.contains("-cl-uniform-work-group-size");
  }

  boolean optimizes() {
    return !words.contains("-cl-opt-disable")
        && !words.contains("-O0")
        && !words.contains("-cl-nv-opt-level=0")
        && !words.contains("-cl-nv-opt-level");
  }

  /** Whether two builds of one text may order their arithmetic differently. */
  boolean allowsLooseMath() {
    return words.contains("-cl-fast-relaxed-math")
        || words.contains("-cl-unsafe-math-optimizations");
  }

  boolean asksForCxx() {
    return words.stream().anyMatch(word -> word.startsWith("-cl-std=") && word.contains("++"));
  }

  /** Those that may change the code of a program that is compiled already. */
  List<String> forCode() {
    return words.stream()
        .filter(word -> !MACRO.matcher(word).matches() && !isAboutWarnings(word))
        .filter(word -> !word.equals("-cl-kernel-arg-info") && !word.equals("-create-library"))
        .toList();
  }

  /** Leaves warnings as the compiler has them by default. */
  BuildOptions forgetWarnings() {
    words.removeIf(BuildOptions::isAboutWarnings);
    return this;
  }

  private static boolean isAboutWarnings(String word) {
    return word.equals("-w") || word.startsWith("-W");
  }

  boolean allowsNonUniformGroups() {
    return words.contains("-cl-arm-non-uniform-work-group-size")
        || (!asksForUniformGroups()
            && words.stream().anyMatch(word -> NEWER_LANGUAGE.matcher(word).matches()));
  }

  /** The options for the driver. A 2.x compiler gets OpenCL C 2.0, which holds all of 3.0. */
  String forDriver(boolean version2, boolean argumentInfo) {
    List<String> all = new ArrayList<>(words);
    if (version2) {
      all.replaceAll(word -> word.equals(LANGUAGE_3) ? "-cl-std=CL2.0" : word);
    }
    if (argumentInfo && !all.contains("-cl-kernel-arg-info")) {
      // First, where no open quote or final backslash can make it part of a macro.
      all.add(0, "-cl-kernel-arg-info");
    }
    return String.join(" ", all);
  }

  private static String unquoted(String word) {
    boolean quoted = word.length() > 2 && word.startsWith("\"") && word.endsWith("\"");
    return quoted ? word.substring(1, word.length() - 1) : word;
  }
}
