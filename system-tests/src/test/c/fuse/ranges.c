// A split launch gives bit for bit what a whole one does, where no model could say what that is.
#include <sys/stat.h>

#include "fuse/launch.h"

typedef struct {
  cl_uint dimensions;
  size_t offset[3];
  size_t global[3];
  size_t local[3];
} Range;

// The same kernel twice: `volatile` keeps the one that is named `reference` whole.
typedef struct {
  cl_kernel split;
  cl_kernel whole;
} Twins;

static Twins twins_of(const char *source, const char *name) {
  char options[64];
  snprintf(options, sizeof options, "-cl-std=CL3.0 -DNAME=%s -DUNUSED=", name);
  cl_program whole = built(source, "-cl-std=CL3.0 -DNAME=reference -DUNUSED=volatile");
  return (Twins){new_kernel(built(source, options), name), new_kernel(whole, "reference")};
}

static uint8_t *results_of(cl_kernel kernel, const Range *range, size_t size) {
  cl_mem out = new_buffer(size, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  SET_ARG(kernel, 1, cl_uint, 0);
  OK(clEnqueueNDRangeKernel(queue, kernel, range->dimensions, range->offset, range->global,
                            range->local, NO_EVENTS));
  return contents(out);
}

static void check_alike(Twins twins, Range range, size_t item_size) {
  size_t size = range.global[0] * range.global[1] * range.global[2] * item_size;
  SAME(results_of(twins.split, &range, size), results_of(twins.whole, &range, size), size);
}

// Drivers disagree about dimensions that a launch does not have. Each whole launch is large in x
// or y, since PoCL itself takes the offsets of any other launch for small.
TEST(every_work_item_function_in_any_dimension) {
  Twins twins = twins_of(
      "#define MIX(n) v = (v ^ v >> 29) * 1000003 + (n)\n"
      "#define ASK(d) MIX(get_global_id(d)); MIX(get_global_size(d)); MIX(get_local_id(d)); \\\n"
      "  MIX(get_local_size(d)); MIX(get_enqueued_local_size(d)); MIX(get_group_id(d)); \\\n"
      "  MIX(get_num_groups(d)); MIX(get_global_offset(d)); MIX(get_global_offset(d) >> 16)\n"
      "kernel void NAME(global ulong *out, UNUSED uint zero) {\n"
      "  ulong v = get_work_dim();\n"
      "  MIX(get_local_linear_id());\n"
      "  ASK(0); ASK(1); ASK(2); ASK(3); ASK(0xffffffff);\n"
      "  for (uint d = zero - 1; d != 5; d++) { ASK(d); }\n"
      "  out[get_global_linear_id()] = v;\n"
      "}\n",
      "asks");
  static const Range ranges[] = {
      {1, {65536}, {65600, 1, 1}, {32, 1, 1}},
      {2, {(1UL << 32) + 5, 0}, {3, 65540, 1}, {3, 2, 1}},
      {3, {7, 1 << 20, (1UL << 40) - 100}, {1, 65540, 8}, {1, 5, 1}},
  };
  for (size_t i = 0; i < COUNT(ranges); i++) check_alike(twins, ranges[i], sizeof(cl_ulong));
}

// A compiler that knew the range would round the products, and call another sine.
TEST(arithmetic_on_the_range_rounds_alike) {
  Twins twins = twins_of(
      "kernel void NAME(global float4 *out, UNUSED uint zero) {\n"
      "  size_t i = get_global_id(0) - get_global_offset(0);\n"
      "  float x = -0.37f * i, size = get_global_size(0), offset = get_global_offset(0);\n"
      "  out[i] = (float4)(size * 0.1f + x, offset * 0.3f + x, get_num_groups(0) * 0.7f + x,\n"
      "                    native_sin(size) + native_exp(offset / 1000));\n"
      "}\n",
      "rounds");
  check_alike(twins, (Range){1, {1237}, {77 * 53, 1, 1}, {77, 1, 1}}, sizeof(cl_float4));
}

TEST(headers_in_a_directory_of_any_name) {
  CHECK(mkdir("atomic_volatile", 0700) == 0 && mkdir("atomic_volatile/printf", 0700) == 0);
  write_text("atomic_volatile/printf/asm.h", "#define FACTOR 3\n");
  const char *source =
      "#define TEXT(x) #x\n#define PATH(x) TEXT(x)\n#include PATH(DIRECTORY/asm.h)\n"
      "#include <asm.h>\n"
      "kernel void housed(global uint *out) { out[get_global_id(0)] = FACTOR * get_global_id(0); }";
  cl_program program =
      built(source, "-I atomic_volatile/printf -DDIRECTORY=atomic_volatile/printf");
  check_counting(launch(new_kernel(program, "housed"), new_buffer(WORD_BYTES, NULL)), 3);
}
