package org.clpool.worker.engine.source;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Gets a program's text as the driver's own preprocessor leaves it. OpenCL has no call for that. So
 * each run of code between two directives becomes the argument of a macro that writes it to the
 * build log, and a final #error spares the compiler all further work.
 *
 * <p>The log has a space only where the source has one, so `-x` with an `x` of `-1` would read as
 * `--1`. The question therefore sets all tokens apart.
 */
public final class Expansion {
  /** Builds a source with no option that hides warnings. */
  public interface Compiler {
    /** With {@code apart}, each option goes through {@link Expansion#setApart} first. */
    String log(String source, boolean apart);
  }

  /**
   * Stands for what differs between two builds: the date, the time, and the file's name if the
   * driver picks it. A macro may have made it part of another token.
   */
  static final String BUILD = "clpool_build";

  private static final String OPEN = "clpool<";
  private static final String CLOSE = "clpool>";
  private static final String PAD = "clpool_pad";
  private static final String PRAGMA = "clpool_directive";

  /**
   * The marks are joined only in the message, and not where a log quotes the source. Clang recurses
   * from each pragma until it finds a token, so without the semicolon many runs overflow its stack.
   */
  private static final String MACROS =
      """
      #define clpool_say(clpool_n, clpool_x) clpool_said(clpool_n, clpool_x)
      #define clpool_said(n, x) clpool_do(message("clpool" "<" #n #x "clpool" ">"))
      #define clpool_do(x) _Pragma(#x);
      #define __TIME__ clpool_build
      #define __DATE__ clpool_build
      #define __TIMESTAMP__ clpool_build
      #line 1 "clpool_build"
      """;

  private static final Pattern SPLICE = Pattern.compile("\\\\[ \\t\\f\\x0B]*+(\\r\\n|\\n|\\r)");
  private static final Pattern UNEXPANDED_PRAGMA = Pattern.compile("OPENCL|STDC|GCC|message|once");

  /** What _Pragma may hold. In the others, a macro that was left unexpanded could go unnoticed. */
  private static final Pattern PLAIN_PRAGMA =
      Pattern.compile(
          "\" *((no)?unroll|ivdep|OPENCL|STDC|(GCC|clang) +diagnostic|clang +loop)\\b[^\\\\]*\"");

  /** What a compiler may change when it writes a log. */
  private static final Pattern UNPRINTABLE = Pattern.compile("[^ -~]|\\\\[uU]|^\\\\$");

  private static final Pattern ESCAPED = Pattern.compile("<(U\\+)?\\p{XDigit}{2,}>");

  /** What ends where a macro or a parameter in an option may touch an operator or a word. */
  private static final Pattern TOUCHING =
      Pattern.compile("[-+&)](?=[A-Za-z_])|(?<![\\w.])[A-Za-z_]\\w*+(?=[-+&])|\\)(?=[-+&\\d])");

  /** Stands for a space in an option, where drivers disagree about quotes. */
  private static final String GAP = "/**/";

  /** The parentheses that were added to balance a run. */
  private record Padding(int opened, int closed) {}

  private final String source;
  private final boolean apart;
  private final StringBuilder question = new StringBuilder(MACROS);
  private final List<Padding> runs = new ArrayList<>();
  private final Matcher splices;
  private boolean hasSplice;
  private int splicedBytes;
  private int copied;

  private Expansion(String source, boolean apart) {
    this.source = source;
    this.apart = apart;
    if (source.contains("??/")) {
      throw new Unprovable("the program has a comment whose end is not clear");
    }
    splices = SPLICE.matcher(source);
    hasSplice = splices.find();
    // The first run shows that neither driver nor options have macros for these, and the last that
    // none is lost.
    question.append(opening(0, 0)).append(String.join("(0) ", Names.OF_RANGE)).append("(0)))\n");
    wrap(new Lexer(SPLICE.matcher(source).replaceAll("")));
    question.append(source, copied, source.length());
    question.append("\n\n").append(opening(0, 0)).append("))\n#error the pool only preprocesses\n");
  }

  public static Text of(String source, Compiler compiler) {
    List<String> tokens = new Expansion(source, true).ask(compiler);
    // A macro may have made a string of tokens that were set apart, so strings are asked for again.
    if (tokens.stream().anyMatch(t -> isString(t) && (t.contains(" ") || t.contains(GAP)))) {
      Iterator<String> strings =
          new Expansion(source, false)
              .ask(compiler).stream().filter(Expansion::isString).iterator();
      for (int at = 0; at < tokens.size(); at++) {
        if (isString(tokens.get(at))) {
          require(strings.hasNext());
          tokens.set(at, strings.next());
        }
      }
      require(!strings.hasNext());
    }
    return new Text(tokens);
  }

  /** The same build option, in which a macro's value has its tokens set apart. */
  public static String setApart(String option) {
    int value = option.indexOf('=') + 1;
    if (value == 0 || !(option.startsWith("-D") || option.startsWith("\"-D"))) {
      return option;
    }
    return option.substring(0, value)
        + TOUCHING.matcher(option.substring(value)).replaceAll("$0" + GAP);
  }

  private static boolean isString(String token) {
    return token.startsWith("\"") || token.startsWith("L\"");
  }

  private List<String> ask(Compiler compiler) {
    String log = compiler.log(question.toString(), apart);
    Map<String, String> shared = new HashMap<>();
    List<String> tokens = new ArrayList<>();
    int last = -1;
    for (int at = log.indexOf(OPEN); at >= 0; at = log.indexOf(OPEN, at + 1)) {
      int body = log.indexOf('(', at);
      int end = log.indexOf(CLOSE, at);
      String number = body < 0 ? "" : log.substring(at + OPEN.length(), body);
      require(end > body && number.matches("\\d{1,9}"));
      int run = Integer.parseInt(number);
      require(run > last && run < runs.size() && (last >= 0 || run == 0));
      List<String> said = lex(log.substring(body, end), shared);
      if (run > 0) {
        take(unpadded(said, runs.get(run)), tokens);
      } else if (!String.join("", said).equals("(" + String.join("(0)", Names.OF_RANGE) + "(0))")) {
        throw new Unprovable("the program redefines a work-item function");
      }
      last = run;
      if (run == runs.size() - 1) {
        return tokens;
      }
    }
    throw new Unprovable("the driver does not show the program after preprocessing");
  }

  private void wrap(Lexer lexer) {
    boolean more = lexer.next();
    while (more) {
      more = isDirective(lexer) ? wrapDirective(lexer) : wrapCode(lexer);
    }
  }

  private static boolean isDirective(Lexer lexer) {
    return lexer.startsLine() && (lexer.token().equals("#") || lexer.token().equals("%:"));
  }

  /** Like {@link #wrapDirective}, it returns whether a token follows. */
  private boolean wrapCode(Lexer lexer) {
    copyTo(lexer.start());
    int start = question.length();
    int depth = 0;
    int least = 0;
    int end;
    boolean more;
    String before = "";
    do {
      String token = checked(lexer.token(), before);
      separate(lexer, before);
      depth += token.equals("(") ? 1 : token.equals(")") ? -1 : 0;
      least = Math.min(least, depth);
      end = lexer.end();
      before = token;
      more = lexer.next();
    } while (more && !isDirective(lexer));
    question.insert(start, opening(-least, depth - least));
    copyTo(end);
    question.append((" " + PAD + ")").repeat(depth - least)).append("))");
    return more;
  }

  private boolean wrapDirective(Lexer lexer) {
    copyTo(lexer.start());
    List<String> words = new ArrayList<>();
    int end;
    boolean more;
    do {
      String before = words.isEmpty() ? "" : words.get(words.size() - 1);
      words.add(checked(lexer.token(), before));
      if (words.size() > 3 && words.get(1).equals("define")) {
        separate(lexer, before);
      }
      end = lexer.end();
      more = lexer.next();
      // A compiler sees no comment in the message of such a line, unless it skips the line.
      if (lexer.followsLongComment() && (words.contains("warning") || words.contains("pragma"))) {
        throw new Unprovable("the program has a comment whose end is not clear");
      }
    } while (more && !lexer.startsLine());
    String name = words.size() > 2 ? words.get(1) : "0";
    if (name.equals("pragma") && !words.get(2).endsWith("_macro")) {
      replaceTo(end, pragma(words.subList(2, words.size())));
    } else if (Lexer.isDigit(name.charAt(0)) && words.size() > 3) {
      // The flags of a line marker can switch warnings off.
      replaceTo(end, "#line " + name + " " + words.get(2));
    }
    return more;
  }

  /** Puts a space before this token, unless it cannot run together with the one before. */
  private void separate(Lexer lexer, String before) {
    if (apart && !"([{,;\\".contains(before) && !"()[]{},;\\".contains(lexer.token())) {
      copyTo(lexer.start());
      question.append(' ');
    }
  }

  /** A run that holds the words which no compiler expands as a string, and then the others. */
  private String pragma(List<String> words) {
    int kept =
        UNEXPANDED_PRAGMA.matcher(words.get(0)).matches()
            ? words.size()
            : Math.min(words.size(), words.get(0).equals("clang") ? 2 : 1);
    String head = String.join(" ", words.subList(0, kept));
    String rest = String.join(" ", words.subList(kept, words.size()));
    if (head.contains("\"") || head.contains("\\")) {
      return "";
    }
    if (rest.chars().filter(c -> c == '(').count() != rest.chars().filter(c -> c == ')').count()) {
      throw new Unprovable("the program has a #pragma that cannot be read");
    }
    return opening(0, 0) + PRAGMA + " \"" + head + "\" " + rest + "))";
  }

  private static String checked(String token, String before) {
    if (token.equals("?") && before.equals("?")) {
      throw new Unprovable("the program has a trigraph");
    }
    if (token.startsWith("clpool_") && !token.startsWith("clpool_absent_")) {
      throw new Unprovable("the program uses names of the pool's");
    }
    return token;
  }

  private String opening(int opened, int closed) {
    runs.add(new Padding(opened, closed));
    return "clpool_say(" + (runs.size() - 1) + ",(" + ("(" + PAD + " ").repeat(opened);
  }

  /** Copies the source up to a place in the spliced text, so that each line keeps its number. */
  private void copyTo(int place) {
    while (hasSplice && splices.start() - splicedBytes < place) {
      splicedBytes += splices.end() - splices.start();
      hasSplice = splices.find();
    }
    question.append(source, copied, place + splicedBytes);
    copied = place + splicedBytes;
  }

  private void replaceTo(int place, String replacement) {
    int length = question.length();
    copyTo(place);
    long breaks = question.substring(length).lines().count() - 1;
    question.setLength(length);
    question.append(replacement).append("\n".repeat((int) breaks));
  }

  private static List<String> lex(String said, Map<String, String> shared) {
    List<String> tokens = new ArrayList<>();
    for (Lexer lexer = new Lexer(said); lexer.next(); ) {
      tokens.add(shared.computeIfAbsent(lexer.token(), Expansion::usual));
    }
    return tokens;
  }

  private static String usual(String token) {
    if (UNPRINTABLE.matcher(token).find() || ESCAPED.matcher(token).find()) {
      throw new Unprovable("the program has characters that a build log may change");
    }
    return switch (token) {
      case "<:" -> "[";
      case ":>" -> "]";
      case "<%" -> "{";
      case "%>" -> "}";
      default -> token;
    };
  }

  /** The padding is out of place if a directive stands among a macro's arguments. */
  private static List<String> unpadded(List<String> said, Padding padding) {
    int from = 1 + 2 * padding.opened();
    int to = said.size() - 1 - 2 * padding.closed();
    if (from > to
        || !String.join("", said.subList(0, from)).equals("(" + ("(" + PAD).repeat(from / 2))
        || !String.join("", said.subList(to, said.size()))
            .equals((PAD + ")").repeat(padding.closed()) + ")")
        || said.subList(from, to).contains(PAD)) {
      throw new Unprovable("the program has a directive among a macro's arguments");
    }
    return said.subList(from, to);
  }

  /** Each pragma becomes one token. */
  private static void take(List<String> said, List<String> tokens) {
    if (said.size() > 1 && said.get(0).equals(PRAGMA)) {
      String rest = String.join(" ", said.subList(2, said.size()));
      tokens.add(Text.PRAGMA + unquoted(said.get(1)) + " " + rest);
      return;
    }
    for (int i = 0; i < said.size(); i++) {
      if (!said.get(i).equals("_Pragma")) {
        tokens.add(said.get(i));
      } else if (i + 3 < said.size() && PLAIN_PRAGMA.matcher(said.get(i + 2)).matches()) {
        tokens.add(Text.PRAGMA + unquoted(said.get(i + 2)));
        i += 3;
      } else {
        throw new Unprovable("the program has a _Pragma that may hold macros");
      }
    }
  }

  private static String unquoted(String literal) {
    return literal.substring(1, literal.length() - 1);
  }

  private static void require(boolean holds) {
    if (!holds) {
      throw new Unprovable("the driver does not show the program after preprocessing");
    }
  }
}
