// The kernels that many cases share, since each build takes a CPU driver about a second.
#include "behaviour/harness.h"

static const char *source =
    "kernel void advance(global uint *words, uint term) {\n"
    "  words[get_global_id(0)] = words[get_global_id(0)] * 3 + term;\n"
    "}\n"
    "kernel void cast_away(global const uint *words) { *(global uint *)words = 77; }\n"
    "kernel void is_null(global uint *out, global uint *maybe) { *out = maybe ? 1 : 2; }\n"
    "typedef struct { char tag; long wide; short parts[3]; } Record;\n"
    "kernel void values(global long *out, char c, long l, float f, int3 v, Record r,\n"
    "                   constant int *table) {\n"
    "  out[0] = c; out[1] = l; out[2] = f; out[3] = v.z; out[4] = r.wide + r.parts[2];\n"
    "  out[5] = table[1];\n"
    "}\n"
    "kernel void reverse(global uint *words, local uint *scratch) {\n"
    "  scratch[get_local_id(0)] = words[get_global_id(0)];\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  words[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n"
    "kernel void coordinates(global uint *out) {\n"
    "  size_t at = 0;\n"
    "  for (int d = 2; d >= 0; d--)\n"
    "    at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);\n"
    "  out[at] = get_global_id(0) + 100 * get_global_id(1) + 10000 * get_global_id(2);\n"
    "}\n"
    "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void fours(global uint *out) {\n"
    "  *out = get_local_size(0);\n"
    "}\n"
    "kernel void sample(global uint4 *out, read_only image2d_t image, sampler_t how, int2 at) {\n"
    "  *out = read_imageui(image, how, at);\n"
    "}\n"
    "kernel void paint(write_only image2d_t image, int2 at) {\n"
    "  write_imageui(image, at, (uint4)(1, 2, 3, 4));\n"
    "}\n"
    "kernel void texel(global uint4 *out, read_only image1d_buffer_t image) {\n"
    "  *out = read_imageui(image, 5);\n"
    "}\n";

// Apart, because a fused device splits no kernel of a program that has these.
static const char *unsplittable_source =
    "kernel void say(int number) { printf(\"kernel %d %s\\n\", number, \"says\"); }\n"
    "kernel void store_at(ulong address) { *(volatile global uint *)address = 1; }\n";

static cl_program programs[2];

cl_kernel stock_kernel(const char *name) {
  bool is_unsplittable = strcmp(name, "say") == 0 || strcmp(name, "store_at") == 0;
  cl_program *program = &programs[is_unsplittable];
  const char *text = is_unsplittable ? unsplittable_source : source;
  if (!*program) *program = build_source(context, text, "-cl-kernel-arg-info");
  return new_kernel(*program, name);
}

cl_kernel step_kernel(cl_mem buffer, cl_uint term) {
  cl_kernel kernel = stock_kernel("advance");
  SET_ARG(kernel, 0, cl_mem, buffer);
  SET_ARG(kernel, 1, cl_uint, term);
  return kernel;
}

void release_stock(void) {
  for (size_t i = 0; i < COUNT(programs); i++) {
    if (programs[i]) OK(clReleaseProgram(programs[i]));
  }
}
