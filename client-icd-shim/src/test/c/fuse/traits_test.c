#include "fuse/traits.h"

#include <stdio.h>
#include <string.h>

#include "support/expect.h"

static traits built_with(const char *source, const char *options) {
  const embedded_header headers[] = {{"atomic_lib/volatile/_Zoo/printf.h", "int a;\n", 7},
                                     {"cl2.0/local/for/get_group_id/asm.h", "int b;\n", 7}};
  bundle whole;
  EXPECT(bundle_source(source, strlen(source), options, headers, 2, &whole) == BUNDLE_OK);
  traits found = traits_of(&whole);
  bundle_free(&whole);
  return found;
}

static traits scanned(const char *source) { return built_with(source, ""); }

static bool is_plain(traits found) {
  return !found.hazard && !found.sees_groups && !found.sees_range && !found.has_loops &&
         !found.casts_pointers && !found.allows_variables && found.widest_type <= 4;
}

static void takes_no_word_from_a_path(void) {
  const char *paths[] = {"atomic_lib/volatile/_Zoo/printf.h", "cl2.0/local/for/get_group_id/asm.h"};
  const char *sources[] = {"#include \"%s\"",
                           "#include <%s>",
                           "#define HEADER <%s>\n#include HEADER",
                           "#if __has_include(<%s>)\nint c;\n#endif",
                           "#line 7 \"%s/##/double16\"",
                           "constant char name[] = \"%s\";",
                           "#warning made from %s"};
  const char *options[] = {"-I %s -DP=<a.h>", "-DP=\"%s\"", "-D P=<%s>", "-DP=%s"};
  const char *by_option =
      "#define TEXT(x) #x\n#define JOIN(a, b) a##b\n#define NAME(x) TEXT(x)\n#include NAME(P)\n";
  char text[256];
  for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
    for (size_t j = 0; j < sizeof sources / sizeof *sources; j++) {
      const char *mark = strstr(sources[j], "%s");
      (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(mark - sources[j]), sources[j], paths[i],
                     mark + 2);
      EXPECT(is_plain(scanned(text)));
    }
    for (size_t j = 0; j < sizeof options / sizeof *options; j++) {
      const char *mark = strstr(options[j], "%s");
      (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(mark - options[j]), options[j], paths[i],
                     mark + 2);
      EXPECT(is_plain(built_with(by_option, text)));
    }
  }
}

static void follows_macros_that_code_names(void) {
  const char *sources[] = {"#define A B\n#define B atomic_inc(n)\nA;",
                           "#if X\n#define A 1\n#else\n#define A atomic_inc(n)\n#endif\nA;",
                           "#define A atomic_inc(n)\n#if A\n#endif\nA;",
                           "\xEF\xBB\xBF#define A atomic_inc(n)\nA;",
                           "%:define A ato\\\nmic_inc(n)\nA;",
                           "char c = '\"'; atomic_inc(n); char d = '\"';",
                           "f(\"/*\"); atomic_inc(n); /* */",
                           "#warning don't edit src/*.cl\natomic_inc(n); /* */"};
  for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
    EXPECT_CONTAINS(scanned(sources[i]).hazard, "atomics");
  }
  const char *options[] = {"-DA=atomic_inc", "-D A=\"1 + atomic_inc\"", "-DA='atomic_inc'",
                           "-DB=atomic_inc -DA(n)=B(n)"};
  for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
    EXPECT_CONTAINS(built_with("A(n);", options[i]).hazard, "atomics");
  }
  EXPECT_CONTAINS(scanned("#define J(a, b) a##b\n#if J(x, y)\n#endif").hazard, "pastes");
  EXPECT(!built_with("#define A atomic_inc(n)\nint b;", "-DC=printf").hazard);
}

static void sees_what_two_builds_may_compute_differently(void) {
  EXPECT_CONTAINS(built_with("", "-w -cl-fast-relaxed-math").hazard, "reorder");
  EXPECT_CONTAINS(built_with("", "-cl-unsafe-math-optimizations").hazard, "reorder");
  EXPECT_CONTAINS(scanned("#pragma clang fp reassociate(on)").hazard, "reorder");
  EXPECT_CONTAINS(scanned("_Pragma(\"clang fp reassociate(on)\")").hazard, "reorder");
  EXPECT_CONTAINS(built_with("", "-Dget_local_size(d)=64").hazard, "work-item function");
  EXPECT(scanned("#define SEED __TIME__[7]\nint a = SEED;").sees_build_time);
  EXPECT(built_with("", "-w -cl-std=CL2.0").allows_variables);
}

static void sees_casts_to_structs(void) {
  EXPECT_CONTAINS(scanned("struct s; f((global struct s *)p);").hazard, "struct");
  EXPECT_CONTAINS(scanned("#define P global S *\ntypedef struct {} S; f((P)p);").hazard, "struct");
  EXPECT(!scanned("struct s; f((global const struct s *)p, (global uint *)p);").hazard);
  EXPECT(!scanned("void f(global struct s *p) { p->a *= 2 * (p->b); }").hazard);
}

static void sees_every_test_of_a_work_item_function(void) {
  const char *tests[] = {"#ifdef get_group_id",
                         "# ifndef /* */ get_num_groups",
                         "#if A && !defined ( get_global_size )",
                         "#elif HAS(get_global_offset)",
                         "%:if HAS(get_group_id)",
                         "#define HAS defined(get_group_id)\n#if HAS",
                         "#undef get_group_id",
                         "#define get_group_id(d) 0"};
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
    EXPECT_CONTAINS(scanned(tests[i]).hazard, "work-item function");
  }
  EXPECT(!scanned("#if defined(A)\n#define G get_group_id(0)\n#endif").hazard);
  EXPECT(!scanned("switch (a) { case 1: if (get_group_id(0)) break; }").hazard);
}

static void trusts_no_comment_that_a_message_opens(void) {
  EXPECT_CONTAINS(scanned("#warning made from src/*.cl\natomic_inc(n); /* */").hazard, "comment");
  EXPECT_CONTAINS(scanned("// what?\?/\natomic_inc(n);").hazard, "comment");
  EXPECT_CONTAINS(scanned("#pragma mark /*\natomic_inc(n); /* */").hazard, "comment");
  EXPECT(!scanned("#pragma unroll /* no atomic_inc here */\n/* nor\nprintf */").hazard);
}

static void knows_the_sizes_of_types(void) {
  EXPECT(scanned("typedef struct { float3 a; uchar16 b; } int32;").widest_type == 16);
  EXPECT(scanned("convert_double16(long8)").widest_type == 64);
  EXPECT(traits_element_size("short3*", 7) == 8 && traits_element_size("uchar*", 6) == 1);
  EXPECT(traits_element_size("int32*", 6) == 0 && traits_element_size("int", 3) == 0);
}

int main(void) {
  RUN_ISOLATED(takes_no_word_from_a_path);
  RUN_ISOLATED(follows_macros_that_code_names);
  RUN_ISOLATED(sees_what_two_builds_may_compute_differently);
  RUN_ISOLATED(sees_casts_to_structs);
  RUN_ISOLATED(sees_every_test_of_a_work_item_function);
  RUN_ISOLATED(trusts_no_comment_that_a_message_opens);
  RUN_ISOLATED(knows_the_sizes_of_types);
}
