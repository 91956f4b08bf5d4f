// Build options reach the compiler as they would directly, however they are quoted.
#include <sys/stat.h>

#include "behaviour/harness.h"

#define ANSWER(value) "\nkernel void answer(global uint *out) { *out = " value "; }\n"

TEST(an_apostrophe_is_part_of_its_option) {
  EQUAL(mkdir("it's", 0700), 0);
  write_text("it's/c.h", "#define C 300\n");
  const char *options = "-DUNUSED=it's -I it's -DA='\\n' -DOTHER=it's -DB='d'";
  EQUAL(answer_of(built("#include <c.h>" ANSWER("A + B + C"), options)), 10 + 100 + 300);
}

TEST(values_may_be_empty_quoted_or_hold_any_bytes) {
  const char *options =
      "-D A -DEMPTY= -DBLANK=\"\" -D \"B=30 -10\" -DC=\"600 / 2\"\t-DD=4000 -DBYTES=\xFF\xFE "
      "-DUNUSED=\"a -include b --c\" -DLAST=a\\";
  EQUAL(answer_of(built(ANSWER("EMPTY BLANK A + B + C + D"), options)), 4321);
}

// Some drivers would hand the second word to their compiler as an option.
POOL_TEST(no_option_can_hide_in_a_value) {
  const char *hiding[] = {"-DA=\"1\t-DHIDDEN\"", "-DA=\\\"1 -DHIDDEN\\\""};
  const char *source = "#ifdef HIDDEN\n#error\n#endif" ANSWER("1");
  for (size_t i = 0; i < COUNT(hiding); i++) {
    cl_int status = clBuildProgram(new_program(source), 0, NULL, hiding[i], NULL, NULL);
    CHECK(status == CL_SUCCESS || status == CL_INVALID_BUILD_OPTIONS);
  }
}
