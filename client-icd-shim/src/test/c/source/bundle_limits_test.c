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

/* The list has a bar after each option. */
static void expect_options(const char *options, const char *list) {
  bundle made = oracle_bundle("", options);
  for (size_t i = 0, at = 0; i < made.option_count; at += made.option_sizes[i++] + 1) {
    size_t size = made.option_sizes[i];
    oracle_expect(strncmp(list, made.options + at, size) == 0 && list[size] == '|', options,
                  __FILE__, __LINE__);
    list += size + 1;
  }
  EXPECT(*list == '\0');
  bundle_free(&made);
}

static void expect_text(const char *source, const char *options, const char *text) {
  bundle made = oracle_bundle(source, options);
  EXPECT(strstr(made.source, text) != NULL);
  bundle_free(&made);
}

static void expect_error(const char *source, const char *device, const char *message) {
  bundle made = oracle_bundle(source, "");
  oracle_refuses(&made, device, message);
  bundle_free(&made);
}

static void options(void) {
  oracle_begin("options");
  expect_options(NULL, "");
  expect_options(" -DA=\"x -I y\"\t-D C='\xE9' -w ", "-DA=\"x -I y\"|-D C='\xE9'|-w|");
  expect_options("-Ia -w -I b -I\"c d\" -I 'e f' -I g\\ h \"-Ii j\" -DX -I\nk", "-w|-DX|");
  expect_options("-DA=it's -I it's -DB=it's -DC=' '", "-DA=it's|-DB=it's|-DC=' '|");
  expect_options("-DA= -DB=\"\" -I \"\" -D\tC \"-DD=1 2\"", "-DA=|-DB=\"\"|-D\tC|\"-DD=1 2\"|");
  expect_options("-DA=\\\"a - b\\\" -DB=\"\\\"a b\\\"\" -w",
                 "-DA=\\\"a - b\\\"|-DB=\"\\\"a b\\\"\"|-w|");
  expect_options("-DA=a\\ b -DB=b\\ -I c\\ -DC=\"c \\\" -w", "-DA=a\\ b|-DB=b\\|-DC=\"c \\\"|-w|");
  expect_options("-DA='\\\"' -I a -DB=\" -I b -w", "-DA='\\\"'|-DB=\"|-w|");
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

static void the_working_directory_comes_first_only_on_pocl(void) {
  oracle_begin("order");
  oracle_write("x.h", "#error here\n");
  oracle_write("d/x.h", "#error there\n");
  bundle angled = oracle_bundle("#include <x.h>", "-I d");
  bundle quoted = oracle_bundle("#include \"x.h\"", "-I d");
  oracle_refuses(&angled, "", "error: here");
  oracle_refuses(&angled, "-UPOCL_DEVICE_ADDRESS_BITS", "error: there");
  oracle_refuses(&quoted, "-UPOCL_DEVICE_ADDRESS_BITS", "error: here");
  bundle_free(&angled);
  bundle_free(&quoted);
}

/* Permissions do not bind root, so it bundles as another user. */
static bundle bundle_as_user(const char *source, const char *options) {
  bool is_root = getuid() == 0;
  EXPECT(!is_root || seteuid(65534) == 0);
  bundle made = oracle_bundle(source, options);
  EXPECT(!is_root || seteuid(0) == 0);
  return made;
}

static void expect_log_as_user(const char *source, const char *options, const char *message) {
  bundle made = bundle_as_user(source, options);
  oracle_refuses(&made, "", message);
  bundle_free(&made);
}

static void what_cannot_be_read(void) {
  static const char asks[] =
      "#if __has_include(<x.h>)\n#error present\n#else\n#error absent\n#endif";
  oracle_begin("what cannot be read");
  oracle_write("open/x.h", "#error found\n");
  oracle_write("closed/inner/x.h", "");
  oracle_write("secret/x.h", "");
  oracle_write("folder/x.h/x.h", "");
  EXPECT(mkdir("dangling", 0700) == 0 && symlink("none", "dangling/x.h") == 0);
  const char *const opened[] = {"..", ".", "open", "open/x.h", "secret", "folder", "dangling"};
  for (size_t i = 0; i < sizeof opened / sizeof *opened; i++) EXPECT(chmod(opened[i], 0755) == 0);
  EXPECT(chmod("closed", 0) == 0 && chmod("secret/x.h", 0) == 0);

  expect_log_as_user("#include <x.h>", "-I closed/inner -I folder -I dangling -I open",
                     "error: found");
  expect_log_as_user(asks, "-I closed/inner -I folder -I dangling", "error: absent");
  expect_log_as_user(asks, "-I closed -I open", "cannot read 'closed/x.h': Permission denied");
  expect_log_as_user(asks, "-I secret", "cannot read 'secret/x.h': Permission denied");
  expect_log_as_user("#include <x.h>", "-I secret -I open", "cannot read 'secret/x.h'");

  char *home = getcwd(NULL, 0);
  char absolute[256];
  (void)snprintf(absolute, sizeof absolute, "-I \"\" -I open -I %s/open", home);
  EXPECT(chmod("closed", 0700) == 0 && chdir("closed") == 0 && chmod(".", 0) == 0);
  bundle asked = bundle_as_user(asks, "");
  bundle included = bundle_as_user("#include \"x.h\"", absolute);
  EXPECT(chdir(home) == 0 && chmod("closed", 0700) == 0);
  oracle_refuses(&asked, "", "error: absent");
  oracle_refuses(&included, "", "error: found");
  bundle_free(&asked);
  bundle_free(&included);
  free(home);
  oracle_agree("#include \"/dev/null\"\nafter", "");
}

static void plain_source_is_unchanged(void) {
  static const char source[] = "\xEF\xBB\xBF#if X\r\n// #include <a>\n\"#include\"\0\xFF";
  bundle made;
  EXPECT(bundle_source(source, sizeof(source) - 1, "", NULL, 0, &made) == BUNDLE_OK);
  EXPECT(made.source_size == sizeof(source) - 1);
  EXPECT(memcmp(made.source, source, sizeof(source)) == 0);
  bundle_free(&made);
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
  the_working_directory_comes_first_only_on_pocl();
  what_cannot_be_read();
  plain_source_is_unchanged();
  errors_name_the_place_and_the_cause();
  wrong_assumptions_are_seen();
  sizes_are_bounded();
  tangled_conditions_are_no_obstacle();
  oracle_end();
  return 0;
}
