// Each member gets only the elements that its work-groups can use, so a wrong bound gives it zeros.
#include <stdlib.h>

#include "common/random.h"
#include "fuse/launch.h"

enum { INPUTS = 48, SIDE = 512, STEPS = 4, CELL_BYTES = SIDE * SIDE * sizeof(cl_uint) };

// Of mixed types, so that some wrap and some do not.
static void print_index(FILE *to, uint64_t *random, int depth) {
  static const char *const leaves[] = {"i",
                                       "i",
                                       "u",
                                       "get_global_id(0)",
                                       "n",
                                       "minus",
                                       "3",
                                       "700u",
                                       "2500",
                                       "get_local_id(0)",
                                       "(get_group_id(0) * get_local_size(0))",
                                       "get_global_size(0)"};
  static const char *const forms[][3] = {{"(", " + ", ")"},
                                         {"(", " - ", ")"},
                                         {"(", " - 2 * ", ")"},
                                         {"(i & 64 ? ", " : ", ")"},
                                         {"min((int)", ", (int)", ")"},
                                         {"max((int)", ", (int)", ")"},
                                         {"min((uint)", ", (uint)", ")"},
                                         {"max((ulong)", ", (ulong)", ")"},
                                         {"clamp((int)", ", 0, n + (int)0 * (int)", ")"}};
  if (depth == 0 || random_next(random) % 5 == 0) {
    fputs(leaves[random_next(random) % COUNT(leaves)], to);
    return;
  }
  const char *const *form = forms[random_next(random) % COUNT(forms)];
  for (size_t i = 0; i < 2; i++) {
    fputs(form[i], to);
    print_index(to, random, depth - 1);
  }
  fputs(form[2], to);
}

// `volatile` keeps the kernel that is named `reference` whole.
static char *random_source(uint64_t random) {
  char *source = NULL;
  size_t size = 0;
  FILE *to = open_memstream(&source, &size);
  fputs("kernel void NAME(global uint *out, int n, UNUSED long minus", to);
  for (int k = 0; k < INPUTS; k++) fprintf(to, ", const global uint *in%d", k);
  fputs(") {\n  const int i = get_global_id(0);\n  uint u = i + 5, sum = 0;\n", to);
  for (int k = 0; k < INPUTS; k++) {
    fprintf(to, "  long at%d = ", k);
    print_index(to, &random, 3);
    fprintf(to, ";\n  if (at%d >= 0 && at%d < %d) sum = sum * 31 + in%d[at%d];\n", k, k, ITEMS, k,
            k);
  }
  fputs("  out[i] = sum;\n}\n", to);
  CHECK(fclose(to) == 0);
  return source;
}

static cl_uint *sums_of(const char *source, const char *options, const char *name) {
  uint64_t random = 1;
  cl_kernel kernel = new_kernel(built(source, options), name);
  SET_ARG(kernel, 1, cl_int, 3000);
  SET_ARG(kernel, 2, cl_long, -900);
  for (cl_uint k = 0; k < INPUTS; k++) {
    uint8_t *words = zeros(WORD_BYTES);
    random_fill(&random, words, WORD_BYTES);
    SET_ARG(kernel, 3 + k, cl_mem, new_buffer(WORD_BYTES, words));
  }
  return launch(kernel, new_buffer(WORD_BYTES, NULL));
}

TEST(random_indices) {
  const char *seed = getenv("SEED");
  char *source = random_source(seed ? strtoull(seed, NULL, 10) : 1);
  SAME(sums_of(source, "-DNAME=gathers -DUNUSED=", "gathers"),
       sums_of(source, "-DNAME=reference -DUNUSED=volatile", "reference"), WORD_BYTES);
  free(source);
}

static cl_uint spread(const cl_uint *from, int x, int y) {
  return from[(y > 0 ? y - 1 : 0) * SIDE + x] * 3 + from[(y + 1 < SIDE ? y + 1 : y) * SIDE + x];
}

// FusingTest reads in the trace how many bytes went from node to node.
TEST(a_stencil_that_is_iterated) {
  const char *source =
      "kernel void spreads(global uint *to, const global uint *from, int side) {\n"
      "  int x = get_global_id(0), y = get_global_id(1);\n"
      "  to[y * side + x] += from[max(y - 1, 0) * side + x] * 3\n"
      "      + from[min(y + 1, side - 1) * side + x];\n"
      "}\n";
  uint64_t random = 1;
  cl_uint *model[] = {(cl_uint *)zeros(CELL_BYTES), (cl_uint *)zeros(CELL_BYTES)};
  random_fill(&random, model[0], CELL_BYTES);
  cl_mem cells[] = {new_buffer(CELL_BYTES, model[0]), new_buffer(CELL_BYTES, model[1])};
  for (int step = 0; step < STEPS; step++) {
    // A new program starts with equal shares, whatever the times of the last were.
    cl_kernel kernel = new_kernel(built(source, NULL), "spreads");
    SET_ARG(kernel, 2, cl_int, SIDE);
    SET_ARG(kernel, 0, cl_mem, cells[1 - step % 2]);
    SET_ARG(kernel, 1, cl_mem, cells[step % 2]);
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){SIDE, SIDE}, (size_t[]){GROUP, 1},
                              NO_EVENTS));
    for (int i = 0; i < SIDE * SIDE; i++) {
      model[1 - step % 2][i] += spread(model[step % 2], i % SIDE, i / SIDE);
    }
  }
  SAME(contents(cells[STEPS % 2]), model[STEPS % 2], CELL_BYTES);
}
