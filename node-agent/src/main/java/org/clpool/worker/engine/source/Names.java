package org.clpool.worker.engine.source;

import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the words of OpenCL C, and those of its compilers, mean. */
public final class Names {
  static final String GLOBAL_ID = "get_global_id";
  static final String LINEAR_ID = "get_global_linear_id";

  /** The functions whose answers differ between a launch and a part of it. */
  static final List<String> OF_RANGE =
      List.of(
          GLOBAL_ID,
          "get_group_id",
          "get_global_size",
          "get_num_groups",
          "get_global_offset",
          LINEAR_ID);

  private static final Set<String> KEYWORDS =
      words(
          "if else for while do switch case default break continue return goto sizeof vec_step",
          "typeof __typeof __typeof__ __alignof __alignof__ _Alignof _Alignas _Generic",
          "_Static_assert __attribute __attribute__ __extension__");
  private static final Set<String> QUALIFIERS =
      words(
          "const __const volatile __volatile __volatile__ restrict __restrict __restrict__",
          "global __global local __local private __private constant __constant generic __generic");
  private static final Set<String> TYPE_WORDS =
      words(
          "void bool signed unsigned struct union enum size_t ptrdiff_t intptr_t uintptr_t",
          "typeof __typeof __typeof__");
  private static final Pattern NUMERIC =
      Pattern.compile("(?:u|unsigned )?(char|short|int|long|half|float|double)(2|3|4|8|16)?");
  private static final Pattern ATOMIC = Pattern.compile("atomic_(u?int|u?long|float|double|flag)");

  /** A compiler's own functions that only compute. Drivers' macros bring some into any program. */
  private static final Pattern ARITHMETIC =
      Pattern.compile(
          "__builtin_(astype|convertvector|shufflevector|expect|assume|unreachable|offsetof"
              + "|(inf|huge_val|nan|fabs|fma|sqrt|copysign)f?|(popcount|clz|ctz)l{0,2}"
              + "|(bswap|bitreverse|rotateleft|rotateright)\\d+"
              + "|amdgcn_(alignbit|alignbyte|perm|[su]bfe|rcpf?|rsqf?))");

  private static final Pattern VENDORS = Pattern.compile("__(spirv|nv|ockl|amd|hip|pocl|clc).*");

  private Names() {}

  /** The size of a built-in scalar or vector type, else zero. */
  public static int sizeOf(String type) {
    Matcher name = NUMERIC.matcher(type);
    if (!name.matches() || type.matches("u(half|float|double).*")) {
      return 0;
    }
    int scalar =
        switch (name.group(1)) {
          case "char" -> 1;
          case "short", "half" -> 2;
          case "int", "float" -> 4;
          default -> 8;
        };
    int lanes = name.group(2) == null ? 1 : Integer.parseInt(name.group(2));
    return scalar * (lanes == 3 ? 4 : lanes);
  }

  /** The same for what a pointer points to, whose type is spelt as a driver reports it. */
  public static int sizeOfPointee(String type) {
    return type.endsWith("*") ? sizeOf(type.substring(0, type.length() - 1)) : 0;
  }

  static boolean isKeyword(String word) {
    return KEYWORDS.contains(word);
  }

  static boolean isAttribute(String word) {
    return word.equals("__attribute__") || word.equals("__attribute");
  }

  static boolean isTag(String word) {
    return word.equals("struct") || word.equals("union") || word.equals("enum");
  }

  static boolean isQualifier(String word) {
    return QUALIFIERS.contains(word);
  }

  /** Whether it is one of the language's own words that can start a type. */
  static boolean isType(String word) {
    return isQualifier(word)
        || TYPE_WORDS.contains(word)
        || sizeOf(word) > 0
        || ATOMIC.matcher(word).matches();
  }

  /** Whether it is that keyword, with or without its underscores. */
  static boolean is(String word, String keyword) {
    return word.equals(keyword)
        || (word.startsWith("__")
            && word.startsWith(keyword, 2)
            && (word.length() == keyword.length() + 2 || word.equals("__" + keyword + "__")));
  }

  /** PoCL's macros give most built-in functions a prefix. */
  static String builtIn(String name) {
    return name.startsWith("_cl_") && !name.startsWith("_cl_get_g") && !name.startsWith("_cl_get_n")
        ? name.substring("_cl_".length())
        : name;
  }

  /** For a function that the program does not define: whether its effects are unknown. */
  static boolean isCompilersOwn(String function) {
    return function.startsWith("_") && !ARITHMETIC.matcher(function).matches();
  }

  static boolean isVendors(String word) {
    return word.startsWith("__") && VENDORS.matcher(word).matches();
  }

  static boolean isAtomic(String function) {
    return function.startsWith("atomic_") || function.startsWith("atom_");
  }

  /** Whether a group's work-items meet in it. */
  static boolean isBarrier(String function) {
    return function.equals("barrier")
        || function.equals("wait_group_events")
        || function.contains("work_group_")
        || function.contains("sub_group_");
  }

  /** Whether memory is read anew after it. */
  static boolean synchronizes(String function) {
    return isAtomic(function) || isBarrier(function) || function.endsWith("_fence");
  }

  static boolean readsMemory(String function) {
    return isAtomic(function)
        || function.startsWith("vload")
        || function.startsWith("read_image")
        || function.contains("_block_read");
  }

  static boolean seesGroups(String function) {
    return isBarrier(function)
        || function.startsWith("get_local_")
        || function.startsWith("get_enqueued_")
        || function.startsWith("get_num_")
        || function.equals("get_group_id");
  }

  private static Set<String> words(String... lines) {
    return Set.of(String.join(" ", lines).split(" ", -1));
  }
}
