/* Options, errors and bounds. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/oracle.h"

static void expect_status(const char *source, const char *options, bundle_status status) {
  bundle made;
  EXPECT(bundle_source(source, strlen(source), options, NULL, 0, &made) == status);
  EXPECT(!made.source && !made.options && made.problem[0]);
}

static void expect_options(const char *options, const char *rest) {
  bundle made = oracle_bundle("", options);
  EXPECT(strcmp(made.options, rest) == 0);
  oracle_free(&made);
}

static void expect_text(const char *source, const char *options, const char *text) {
  bundle made = oracle_bundle(source, options);
  EXPECT(strstr(made.source, text) != NULL);
  oracle_free(&made);
}

static void expect_error(const char *source, const char *device, const char *message) {
  bundle made = oracle_bundle(source, "");
  oracle_refuses(&made, device, message);
  oracle_free(&made);
}

static void options(void) {
  oracle_begin("options");
  expect_options(NULL, "");
  expect_options(" -DA=\"x -I y\"\t-D C='\xE9' -w ", " -DA=\"x -I y\"\t-D C='\xE9' -w ");
  expect_options("-Ia -w -I b -I\"c d\" -I 'e f' -I g\\ h \"-Ii j\" -DX -I\nk", "-w -DX ");
  expect_status("", "-w -I ", BUNDLE_BAD_OPTIONS);
  expect_status("", "-I \"a b", BUNDLE_BAD_OPTIONS);
  oracle_write("a b/x.h", "found");
  expect_text("#include <x.h>", "-I 'a b'", "found");
  expect_text("#include <x.h>", "\"-I a b\"", "found");
  expect_text("#include H", "-DH=\"a b/x.h\"", "found");
  expect_text("#include S(P/x.h)", "-D P=\"a b\" -D S_(x)=#x -D S(x)=S_(x)", "found");
  oracle_write("a b/x.h", "changed");
  expect_text("#include <x.h>", "-I \"a b\"", "changed");
}

static void plain_source_is_unchanged(void) {
  static const char source[] = "\xEF\xBB\xBF#if X\r\n// #include <a>\n\"#include\"\0\xFF";
  bundle made;
  EXPECT(bundle_source(source, sizeof(source) - 1, "", NULL, 0, &made) == BUNDLE_OK);
  EXPECT(made.source_size == sizeof(source) - 1);
  EXPECT(memcmp(made.source, source, sizeof(source)) == 0);
  oracle_free(&made);
}

static void errors_name_the_place_and_the_cause(void) {
  oracle_begin("errors");
  oracle_write("d/a.h", "\n#include \"none.h\"\n");
  oracle_write("open.h", "#if 1\n");
  oracle_write("closing.h", "#endif\n");
  oracle_write("comment.h", "/*");
  oracle_write("self.h", "#include \"self.h\"\n#include \"self.h\"\n");
  oracle_write("__OPENCL_VERSION__.h", "wrong\n");
  EXPECT(mkfifo("pipe.h", 0600) == 0 && symlink("loop.h", "loop.h") == 0);
  expect_error("#include \"d/a.h\"", "", "./d/a.h:2:2: error: \"clpool: 'none.h' file not found");
  expect_error("#include \"open.h\"\n#endif", "", "has an #if without #endif");
  expect_error("#if 1\n#include \"closing.h\"", "", "#endif without #if");
  expect_error("#include \"comment.h\"\n*/", "", "a comment that never ends");
  expect_error("#include \"self.h\"", "", "nested too deeply");
  expect_error("#include \"pipe.h\"", "", "not a regular file");
  expect_error("#include \"loop.h\"", "", "cannot read './loop.h'");
  expect_error("#import \"d/a.h\"", "", "not part of OpenCL C");
  expect_error("#include __VENDOR_HEADER", "", "name is unknown");
  expect_error("#define S_(x) #x\n#define S(x) S_(x)\n#include S(__OPENCL_VERSION__.h)",
               "-D__OPENCL_VERSION__=300", "depends on a macro of the device");
}

static void wrong_assumptions_are_seen(void) {
  oracle_begin("wrong assumptions");
  oracle_write("a.h", "#ifndef A_H\n#define A_H\n#endif\n");
  expect_error("#ifdef ODD\n#include \"a.h\"\n#endif", "-DODD", "left out");
  expect_error("#include \"a.h\"\n#ifdef ODD\n#undef A_H\n#endif\n#include \"a.h\"", "-DODD",
               "left out");
  expect_error("#define H \"a.h\"\n#ifdef ODD\n#undef H\n#define H \"b.h\"\n#endif\n#include H",
               "-DODD", "depends on a macro of the device");
  expect_error("#ifdef ODD\n#if __has_include(\"a.h\")\n#endif\n#endif", "-DODD", "not looked for");
}

static void write_chain(const char *name, const char *before, const char *between,
                        const char *after) {
  enum { LENGTH = 40 };
  for (int i = 0; i <= LENGTH; i++) {
    char path[32];
    char text[512];
    (void)snprintf(path, sizeof(path), "%s%d.h", name, i);
    (void)snprintf(text, sizeof(text),
                   "#ifndef _%s%d_\n#%s _%s%d_\n%s\n#include \"%s%d.h\"\n%s\n#include \"%s%d.h\"\n"
                   "%s\n#endif\n",
                   name, i, strcmp(name, "bare") == 0 ? "undef" : "define", name, i, before, name,
                   i + 1, between, name, i + 1, after);
    oracle_write(path, i < LENGTH ? text : "end\n");
  }
}

static void sizes_are_bounded(void) {
  oracle_begin("sizes");
  write_chain("guarded", "", "", "");
  EXPECT(oracle_agree("#include \"guarded0.h\"", "") < 20000);
  write_chain("forked", "#ifdef cl_khr_fp64", "#else", "#endif");
  EXPECT(oracle_agree("#include \"forked0.h\"", "") < 40000);
  write_chain("bare", "", "", "");
  expect_status("#include \"bare0.h\"", "", BUNDLE_TOO_LARGE);

  int fd = open("huge.h", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  EXPECT(fd >= 0 && ftruncate(fd, 65 << 20) == 0 && close(fd) == 0);
  expect_status("#include \"huge.h\"", "", BUNDLE_TOO_LARGE);
  expect_status("#define A(x) x x x x x x x x\n#include A(A(A(A(A(A(A(A(A(A(A(A(1))))))))))))", "",
                BUNDLE_TOO_LARGE);
}

static void tangled_conditions_are_no_obstacle(void) {
  oracle_begin("tangled conditions");
  oracle_write("a.h", "#pragma once\na __LINE__\n");
  oracle_write("b.h", "b __LINE__\n");
  char *source;
  size_t size;
  FILE *out = open_memstream(&source, &size);
  (void)fputs("#define H \"a.h\"\n", out);
  for (int i = 0; i < 60; i++) (void)fprintf(out, "#ifdef __A%d\n#define A%d\n#endif\n", i, i);
  for (int i = 0; i < 60; i++) {
    (void)fprintf(out,
                  "#if defined A%d == defined __B%d && __OPENCL_VERSION__ == %d\n#undef H\n"
                  "#define H \"b.h\"\n#include \"a.h\"\n#endif\n",
                  i, i, 10 * i + 120);
  }
  for (int i = 0; i < 1000; i++) {
    (void)fprintf(out, "#if __OPENCL_VERSION__ == %d\n#define V %d\n#endif\n", i, i);
  }
  (void)fputs("#include H\n#if V > 150\n#include \"b.h\"\n#endif\n#include \"a.h\"\n", out);
  EXPECT(fclose(out) == 0);
  oracle_agree(source, "");
  free(source);
}

int main(void) {
  options();
  plain_source_is_unchanged();
  errors_name_the_place_and_the_cause();
  wrong_assumptions_are_seen();
  sizes_are_bounded();
  tangled_conditions_are_no_obstacle();
  oracle_end();
  return 0;
}
