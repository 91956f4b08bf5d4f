// #include from the program's own disk. The working directory is a scratch one.
#include <sys/stat.h>
#include <unistd.h>

#include "behaviour/harness.h"

#define ANSWER(value) "\nkernel void answer(global uint *out) { *out = " value "; }\n"

TEST(headers_are_found_by_path_nesting_and_macro) {
  CHECK(mkdir("first", 0700) == 0 && mkdir("first/inner", 0700) == 0 && mkdir("second", 0700) == 0);
  write_text("first/a.h", "#pragma once\n#include \"inner/b.h\"\nenum { A = 1 };\n");
  write_text("first/inner/b.h", "#include \"sibling.h\"\n");
  write_text("first/inner/sibling.h", "#define B 20");
  write_text("second/a.h", "#error the earlier -I wins\n");
  write_text("second/c.h", "#define C 300\n");
  write_text("second/d.h", "#define D 4000\n");
  char *directory = own(getcwd(NULL, 0), OWN_HEAP);
  char options[512];
  snprintf(options, sizeof options, "-I first -I%s/second -D HOME=%s/second", directory, directory);
  const char *source =
      "#include \"a.h\"\n#include <a.h>\n#include <c.h>\n"
      "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x)\n#include NAME(HOME/d.h)\n"
      "#if 0\n#include \"absent.h\"\n#endif\n" ANSWER("A + B + C + D");
  EQUAL(answer_of(built(source, options)), 4321);
}

// PoCL 3.1 cuts options at each space.
POOL_TEST(a_quoted_path_may_hold_spaces) {
  EQUAL(mkdir("with space", 0700), 0);
  write_text("with space/e.h", "#define E 5\n");
  EQUAL(answer_of(built("#include \"e.h\"" ANSWER("E"), "-I \"with space\"")), 5);
}

TEST(a_changed_header_is_seen_by_the_next_build) {
  const char *source = "#include \"changing.h\"" ANSWER("VALUE");
  write_text("changing.h", "#define VALUE 1\n");
  EQUAL(answer_of(built(source, NULL)), 1);
  write_text("changing.h", "#define VALUE 2\n");
  EQUAL(answer_of(built(source, NULL)), 2);
}

static const char *log_of_failure(const char *source, const char *options) {
  cl_program program = new_program(source);
  EQUAL(clBuildProgram(program, 0, NULL, options, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  return TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

TEST(the_log_names_the_header_and_its_line) {
  EQUAL(mkdir("broken", 0700), 0);
  write_text("broken/f.h", "\n\nnonsense here;\n");
  CHECK(strstr(log_of_failure("#include \"f.h\"\n", "-I broken"), "broken/f.h:3"));
  CHECK(strstr(log_of_failure("#include \"absent.h\"\n", NULL), "absent.h"));
}
