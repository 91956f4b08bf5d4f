/* Chosen sources, each compared with clang. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/oracle.h"

#define HERE " __FILE__ __LINE__\n"

static void search_order(void) {
  oracle_begin("search order");
  oracle_write("both.h", "cwd" HERE);
  oracle_write("one/both.h", "one" HERE);
  oracle_write("one/a.h", "#include \"both.h\"\n#include <both.h>\n#include \"../up.h\"\n");
  oracle_write("up.h", "up" HERE);
  oracle_write("one/next.h", "first\n#include_next <next.h>\n");
  oracle_write("t w o/next.h", "second" HERE "#if __has_include_next(<next.h>)\nthird\n#endif\n");
  oracle_write("t w o/a.h", "hidden\n");
  oracle_write("one/folder.h/x", "");
  oracle_write("t w o/folder.h", "file" HERE);
  oracle_write("absolute.h", "absolute" HERE);
  char cwd[256];
  char source[512];
  EXPECT(getcwd(cwd, sizeof(cwd)) != NULL);
  (void)snprintf(source, sizeof(source),
                 "#include <a.h>\n#include \"both.h\"\n#include <next.h>\n#include <folder.h>\n"
                 "#include \"%s/absolute.h\"\n" HERE,
                 cwd);
  oracle_agree(source, "-I missing -Ione -I \"t w o\"");
}

static void embedded_headers(void) {
  oracle_begin("embedded headers");
  embedded_header headers[] = {
      {"lib/a.h", "a\n#include \"b.h\"\n#include \"../top.h\"\n#include <disk.h>\n", 0},
      {"./lib/b.h", "#pragma once\nb", 0},
      {"top.h", "top\n#include <lib//b.h>\n", 0},
      {"empty.h", "", 0},
      {"top.h", "second", 0},
  };
  for (size_t i = 0; i < 5; i++) {
    headers[i].size = strlen(headers[i].text);
    char path[64];
    (void)snprintf(path, sizeof(path), "../embedded/%s", headers[i].name);
    if (i < 4) oracle_write(path, headers[i].text);
  }
  oracle_write("dir/top.h", "shadowed\n");
  oracle_write("dir/disk.h", "disk\n#include \"empty.h\"\n");
  const char *source = "#include \"lib/a.h\"\n#include <top.h>\n";
  bundle made;
  EXPECT(bundle_source(source, strlen(source), "-I dir", headers, 5, &made) == BUNDLE_OK);
  oracle_compare(source, "-I ../embedded -I dir", &made, "");
  bundle_free(&made);
}

static void names_from_macros(void) {
  oracle_begin("names from macros");
  oracle_write("d/inc_a.h", "a" HERE);
  oracle_write("d/v2.h", "v2" HERE);
  oracle_write("d/x y.h", "spaced" HERE);
  oracle_agree(
      "#include M2S(DIR/inc_a.h)\n"
      "#define CAT_(a, b) a ## b\n#define CAT(a, b) CAT_(a, b)\n#define N 2\n"
      "#include M2S(CAT(v, N).h)\n"
      "#define ANGLED(name) <name.h>\n#include ANGLED(inc_a)\n"
      "#define EMPTY\n#include M2S(  x EMPTY   y.h )\n"
      "#define REST(a, ...) #__VA_ARGS__\n#include REST(1, v2.h) \n"
      "#define v2 v2\n#define CALL M2S\n#include CALL(CAT(, v2).h)\n"
      "#include ESCAPED\n#ifdef GONE\n#include \"missing.h\"\n#endif\n" HERE "#undef REST\n",
      "-I d -D DIR=d -D \"XM2S(x)=#x\" -D \"M2S(x)=XM2S(x)\" -DESCAPED=\\\"v2.h\\\" -DGONE -UGONE");
}

static void names_that_depend_on_the_device(void) {
  oracle_begin("names that depend on the device");
  oracle_write("float_nv.h", "#define NEXT \"a.h\"\n1" HERE);
  oracle_write("float_any.h", "#define NEXT \"b.h\"\n2" HERE);
  oracle_write("double_nv.h", "#define NEXT \"b.h\"\n3" HERE);
  oracle_write("double_any.h", "#define NEXT \"a.h\"\n4" HERE);
  oracle_write("a.h", "a" HERE);
  oracle_write("b.h", "b" HERE);
  oracle_agree(
      "#ifdef cl_khr_fp64\n#define REAL double\n#else\n#define REAL float\n#endif\n" HERE
      "#if __NV_CL_C_VERSION >= 120\n#undef VENDOR\n#define VENDOR nv\n#endif\n"
      "#define S_(x) #x\n#define S(x) S_(x)\n#define J_(a, b) a##_##b\n#define J(a, b) J_(a, b)\n"
      "#include S(J(REAL, VENDOR).h)\n#include NEXT\n" HERE
      "#pragma push_macro(\"NEXT\")\n#undef NEXT\n#define NEXT \"a.h\"\n#include NEXT\n"
      "#pragma pop_macro(\"NEXT\")\n#include NEXT\n" HERE,
      "-DVENDOR=any");
}

static void guards_and_repeats(void) {
  oracle_begin("guards and repeats");
  oracle_write("a.h", "#ifndef __A__\n#define __A__\n#include \"b.h\"\na\n#endif\n");
  oracle_write("b.h", "#if !defined(B)\n#define B\n#include \"a.h\"\nb\n#endif\nafter\n");
  oracle_write("once.h", "#pragma once\n#include \"once.h\"\nonce" HERE);
  oracle_write("operator.h", "_Pragma(\"once\")\noperator" HERE);
  oracle_write("typed.h", "T f(T);\n#undef T\n");
  oracle_write("deep.h",
               "__INCLUDE_LEVEL__\n#if __INCLUDE_LEVEL__ < 4\n#include __FILE__\n#endif\n");
  EXPECT(symlink("once.h", "link.h") == 0);
  oracle_agree(
      "#include \"a.h\"\n#include \"b.h\"\n#undef __A__\n#include \"a.h\"\n"
      "#ifdef cl_khr_fp64\n#include \"once.h\"\n#endif\n#include \"once.h\"\n#include \"link.h\"\n"
      "#include \"operator.h\"\n#include \"operator.h\"\n"
      "#define T int\n#include \"typed.h\"\n#define T float\n#include \"typed.h\"\n"
      "#include \"deep.h\"\n__INCLUDE_LEVEL__\n",
      "");
  oracle_agree("#ifndef AGAIN\n#define AGAIN\n#include __FILE__\n#else\nagain __LINE__\n#endif",
               "");
}

static void has_include(void) {
  oracle_begin("__has_include");
  oracle_write("d/a.h", "a" HERE);
  oracle_agree(
      "#ifndef __has_include\n#define __has_include(x) 0\n#endif\n"
      "#define HAS(x) __has_include(x)\n#define SELF (SELF + 1)\n"
      "#if defined(__has_include) && __has_include(<d//a.h>) && SELF == 1\nyes" HERE
      "#endif\n"
      "#ifdef cl_khr_fp16\n#define H \"d/a.h\"\n#else\n#define H <none.h>\n#endif\n"
      "#if __has_include(\"none.h\")\n#include \"none.h\"\n"
      "#elif HAS(H) && \\\n __OPENCL_VERSION__ > 110\n#include H\n#else\nno" HERE "#endif\n" HERE,
      "");
  oracle_agree("#if __has_include(\"d/a.h\")\nonly asked\n#endif\n", "");
}

static void odd_text(void) {
  oracle_begin("odd text");
  oracle_write("bom.h", "\xEF\xBB\xBF#define BOM 1\r\nbom __LINE__\r\n// caf\xE9\r\nlast");
  oracle_write("comment.h", "x // no line break");
  oracle_write("continued.h", "#define C 1 \\\n");
  oracle_write("mac.h", "a __LINE__\r#include \"comment.h\"\rb __LINE__\r");
  oracle_write("caf\xC3\xA9\\.h", "name" HERE);
  oracle_agree("\xEF\xBB\xBF#include \"bom.h\"\r\n" HERE
               "/* a\n */ # /* b\n */ include /* c */ \"comment.h\" /* d\n */\n" HERE
               "#inc\\\nlude \\  \r\n \"contin\\\nued.h\" // e \\\n still e\nC" HERE
               "%:include <mac.h>\n?\?=include ?\?/\n\"comment.h\"\n" HERE
               "/*\n#include \"no.h\"\n*/\n// \\\n#include \"no.h\"\n\"/*\" '\"'\n"
               "#if 0\ndon't /*\n#include \\\n \"no.h\"\n#endif\n#\n" HERE
               "#include \"caf\xC3\xA9\\.h\"\n#include \"comment.h\"",
               "");
}

static void line_numbers(void) {
  oracle_begin("line numbers");
  oracle_write("a.h", "\n\na" HERE);
  oracle_write("own.h", "#line 50 \"made.y\"\n#include \"a.h\"\n" HERE);
  oracle_agree(
      "#ifdef cl_khr_fp64\n#include \"a.h\"\n#elif __LINE__ == 3 && defined cl_khr_fp16\nthree" HERE
      "#include \"own.h\"\n#elifdef __AMD__\n#else\n" HERE "#endif\n" HERE
      "#line 100\n#include \"own.h\"\n" HERE
      "#ifdef cl_khr_fp16\n#line 200 \"half.cl\"\n#endif\n#include \"a.h\"\n" HERE
      "#line __LINE__ \"same.cl\"\n#include \"a.h\"\n" HERE
      "# 7 \"marker.cl\"\n#include \"a.h\"\n" HERE,
      "");
}

static void arithmetic(void) {
  static const char *const conditions[] = {
      "-1 < 0u",
      "(1 << 40) >> 38 == 4",
      "1 << 64",
      "0xFFFFFFFFFFFFFFFF + 1",
      "7 / -2 == -3 && 7 % -2 == 1",
      "0 && 1 / 0",
      "(1 ? -1 : 0u) > 0",
      "~0 == -1 && ~0u > 0",
      "010 + 0x10 + 0b10 == 26L",
      "'a' == 97 && '\\n' == 10",
      "1 | 2 ^ 3 & 4",
      "2 - 1 - 1",
      "UNKNOWN_WORD",
      "true",
      "__has_builtin(__builtin_expect)",
      "(__OPENCL_VERSION__ <= 120) + defined(__AMD__) == 1",
      "__OPENCL_VERSION__ >= 200 && !(__OPENCL_VERSION__ < 200)",
  };
  oracle_begin("arithmetic");
  oracle_write("yes.h", "yes\n");
  oracle_write("no.h", "no\n");
  char source[4096];
  size_t size = 0;
  for (size_t i = 0; i < sizeof(conditions) / sizeof(conditions[0]); i++) {
    size += (size_t)snprintf(source + size, sizeof(source) - size,
                             "#if %s\n#include \"yes.h\"\n#else\n#include \"no.h\"\n#endif\n",
                             conditions[i]);
  }
  oracle_agree(source, "");
}

int main(void) {
  search_order();
  embedded_headers();
  names_from_macros();
  names_that_depend_on_the_device();
  guards_and_repeats();
  has_include();
  odd_text();
  line_numbers();
  arithmetic();
  oracle_end();
  return 0;
}
