// Kernels for a driver whose rounding depends on the build and on the work-group size.
#include "fuse/launch.h"

static const char source[] =
    "uint scaled(uint i) { return i * 0.5f + i * 1.5f; }\n"
    "kernel void plain(global uint *out) { out[get_global_id(0)] = scaled(get_global_id(0)); }\n"
    "kernel void open(global uint *out) { out[get_global_id(0)] = scaled(get_global_id(0)); }\n"
    "kernel void sized(global uint *out) {\n"
    "  out[get_global_id(0)] = scaled(get_global_id(0) % get_global_size(0));\n"
    "}\n"
    "kernel void counted(global uint *out) {\n"
    "  out[get_global_id(0)] = 2 * (get_global_id(0) % get_global_size(0));\n"
    "}\n";

TEST(with_and_without_floats) {
  cl_program program = built(source, NULL);
  const char *names[] = {"plain", "sized", "counted"};
  for (size_t i = 0; i < COUNT(names); i++) {
    check_counting(launch(new_kernel(program, names[i]), new_buffer(WORD_BYTES, NULL)), 2);
  }
  cl_kernel ungrouped = new_kernel(program, "open");
  cl_mem out = new_buffer(WORD_BYTES, NULL);
  SET_ARG(ungrouped, 0, cl_mem, out);
  OK(clEnqueueNDRangeKernel(queue, ungrouped, 1, NULL, &(size_t){ITEMS}, NULL, NO_EVENTS));
  check_counting((cl_uint *)contents(out), 2);
}
