/* Seeded random trees of headers, each compared with clang. Arguments: [FIRST_SEED COUNT]. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/oracle.h"

enum { FILE_COUNT = 7, NAME_COUNT = 2, VALUE_COUNT = 3, MAX_DEPTH = 3 };

static uint64_t state;

static int below(int bound) {
  state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (int)((state >> 33) % (uint64_t)bound);
}

#define ONE_OF(...)  \
  ((const char *[]){ \
      __VA_ARGS__}[below((int)(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)))])
#define PUT(...) (void)fprintf(out, __VA_ARGS__)

static void put_expression(FILE *out, int depth) {
  switch (below(depth > 0 ? 9 : 5)) {
    case 0:
      PUT("defined(%s)", ONE_OF("cl_khr_fp64", "cl_khr_fp16", "__AMD__", "V0", "V1", "G3"));
      break;
    case 1:
      PUT("__OPENCL_VERSION__ %s", ONE_OF("< 200", ">= 200", "== 120", "!= 120", "> 110"));
      break;
    case 2:
      PUT("V%d", below(VALUE_COUNT));
      break;
    case 3:
      PUT("%s", ONE_OF("0", "1", "2", "3u", "-1", "__NV_CL_C_VERSION", "(__LINE__ & 1)"));
      break;
    case 4:
      PUT("__has_include(%s)", ONE_OF("<f1.h>", "\"none.h\"", "NAME(N0)"));
      break;
    case 5:
      PUT("!(");
      put_expression(out, depth - 1);
      PUT(")");
      break;
    default:
      PUT("(");
      put_expression(out, depth - 1);
      PUT(" %s ", ONE_OF("&&", "||", "&&", "||", "+", "-", "==", "<", ">=", "&", "^"));
      put_expression(out, depth - 1);
      PUT(")");
  }
}

static void put_block(FILE *out, int file, int depth);

static void put_conditional(FILE *out, int file, int depth) {
  for (int branch = 0, count = 1 + below(3); branch < count; branch++) {
    PUT("#%s ", branch == 0 ? "if" : "elif");
    put_expression(out, 2);
    PUT("\n");
    put_block(out, file, depth + 1);
  }
  if (below(2)) {
    PUT("#else\n");
    put_block(out, file, depth + 1);
  }
  PUT("#endif\n");
}

/* Only later files are named, except for the even ones, which protect themselves. */
static void put_include(FILE *out, int file) {
  int target = below(FILE_COUNT);
  if (target <= file && target % 2 == 1) target--;
  PUT("%s", ONE_OF("#include ", "  #  include\t", "#include /*\n*/ ", "#include \\\n"));
  if (below(3) == 0) {
    PUT("NAME(N%d)\n", below(NAME_COUNT));
  } else {
    PUT(below(2) ? "\"f%d.h\"\n" : "<f%d.h>\r\n", target);
  }
}

static void put_block(FILE *out, int file, int depth) {
  for (int count = 1 + below(depth == 0 ? 6 : 2); count > 0; count--) {
    int value = below(VALUE_COUNT);
    int name = below(NAME_COUNT);
    switch (below(depth < MAX_DEPTH ? 11 : 8)) {
      case 0:
        PUT("#undef V%d\n#define V%d %s\n", value, value, ONE_OF("0", "1", "2", "(V1 + 1)"));
        break;
      case 1:
        PUT("#undef N%d\n#define N%d %d\n", name, name, 2 * below((FILE_COUNT + 1) / 2));
        break;
      case 2:
        PUT("%s\n", ONE_OF("#undef V0", "#line 500", "#pragma push_macro(\"N0\")", "/*\n*/",
                           "#pragma pop_macro(\"N0\")", "#line 70 \"other.cl\"", ""));
        break;
      case 3:
      case 4:
      case 5:
        put_include(out, file);
        break;
      case 6:
      case 7:
        break;
      default:
        put_conditional(out, file, depth);
    }
    if (below(3)) PUT("f%d V%d __FILE__ __LINE__\n", file, value);
  }
}

/* File -1 is the source. */
static char *random_file(int file) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  bool protects_itself = file >= 0 && (file % 2 == 0 || below(3) == 0);
  bool has_guard = protects_itself && below(2);
  if (file < 0) PUT("#define S(x) #x\n#define F(n) S(f##n.h)\n#define NAME(n) F(n)\n");
  if (has_guard) PUT("#ifndef G%d\n#define G%d\n", file, file);
  if (protects_itself && !has_guard) PUT("#pragma once\n");
  put_block(out, file, 0);
  if (file < 0) put_include(out, file);
  if (has_guard) PUT("#endif");
  EXPECT(fclose(out) == 0);
  return text;
}

int main(int argc, char **argv) {
  long first = argc > 2 ? strtol(argv[1], NULL, 10) : 1;
  long count = argc > 2 ? strtol(argv[2], NULL, 10) : 30;
  for (long seed = first; seed < first + count; seed++) {
    char name[32];
    (void)snprintf(name, sizeof(name), "seed %ld", seed);
    oracle_begin(name);
    state = (uint64_t)seed;
    for (int file = 0; file < FILE_COUNT; file++) {
      char *text = random_file(file);
      (void)snprintf(name, sizeof(name), "d/f%d.h", file);
      oracle_write(name, text);
      free(text);
    }
    char *source = random_file(-1);
    oracle_agree(source, "-I d -DN0=4 -DN1=6 -DV2");
    free(source);
  }
  oracle_end();
  return 0;
}
