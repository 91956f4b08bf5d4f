// Launches that must not be split. FusingTest reads each kernel's reason in the log.
#include "fuse/launch.h"

static void check_counts_every_item(const char *name, const char *source, const char *options) {
  cl_kernel kernel = new_kernel(built(source, options), name);
  EQUAL(*launch(kernel, new_buffer(sizeof(cl_uint), NULL)), ITEMS);
}

static void check_writes_ids(cl_program program, const char *name) {
  check_counting(launch(new_kernel(program, name), new_buffer(WORD_BYTES, NULL)), 1);
}

// Two equal halves would each count to the same number, which no merge could tell from one result.
TEST(atomics_however_they_are_spelt) {
  write_text("count.h", "#define COUNT(p) atomic_\\\ninc(p)\n");
  check_counts_every_item(
      "included", "#include \"count.h\"\nkernel void included(global uint *n) { COUNT(n); }",
      "-I.");
  check_counts_every_item("defined_by_option",
                          "kernel void defined_by_option(global uint *n) { COUNT(n); }",
                          "-DCOUNT=atomic_inc");
  check_counts_every_item("pasted",
                          "#define JOIN(a, b) a##b\n"
                          "kernel void pasted(global uint *n) { JOIN(ato, mic_inc)(n); }",
                          NULL);
}

TEST(atomics_behind_a_comment_that_is_none) {
  check_counts_every_item("warned",
                          "#warning made from kernels/*.in\n"
                          "kernel void warned(global uint *n) { atomic_inc(n); } /* */\n",
                          NULL);
}

TEST(volatile_memory) {
  const char *source =
      "kernel void shared(volatile global uint *out) { out[get_global_id(0)] = get_global_id(0); }";
  check_writes_ids(built(source, NULL), "shared");
}

// PoCL reports no such variables, and compiles them all the same.
POOL_TEST(program_scope_variables) {
  const char *source =
      "global uint ids[1 << 16];\n"
      "kernel void keeps(global uint *out) { ids[get_global_id(0)] = get_global_id(0); }\n"
      "kernel void recalls(global uint *out) { out[get_global_id(0)] = ids[get_global_id(0)]; }\n";
  cl_program program = built(source, variables_language());
  launch(new_kernel(program, "keeps"), new_buffer(WORD_BYTES, NULL));
  launch(new_kernel(program, "recalls"), new_buffer(WORD_BYTES, NULL));
}

TEST(arithmetic_that_may_be_reordered) {
  const char *source =
      "kernel void relaxed(global uint *out) { out[get_global_id(0)] = get_global_id(0); }";
  check_writes_ids(built(source, "-cl-fast-relaxed-math"), "relaxed");
}

TEST(the_time_of_the_build) {
  const char *source =
      "kernel void dated(global uint *out) { out[get_global_id(0)] = __TIME__[7]; }";
  const cl_uint *words =
      launch(new_kernel(built(source, NULL), "dated"), new_buffer(WORD_BYTES, NULL));
  EQUAL(words[0], words[ITEMS - 1]);
}

TEST(inline_assembly) {
  const char *source =
      "kernel void assembly(global uint *out) {\n"
      "  __asm__(\"\");\n"
      "  out[get_global_id(0)] = get_global_id(0);\n"
      "}\n";
  check_writes_ids(built(source, NULL), "assembly");
}

TEST(printing) {
  const char *source =
      "kernel void prints(global uint *out) {\n"
      "  if (get_global_id(0) == 4000) printf(\"printed once\\n\");\n"
      "  out[get_global_id(0)] = get_global_id(0);\n"
      "}\n";
  check_writes_ids(built(source, NULL), "prints");
}

TEST(a_binary) {
  cl_program first = built("kernel void loaded(global uint *n) { atomic_inc(n); }", NULL);
  size_t size = INFO(size_t, clGetProgramInfo, first, CL_PROGRAM_BINARY_SIZES);
  const uint8_t *binary = zeros(size);
  OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program second =
      OWN(MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
  OK(clBuildProgram(second, 0, NULL, NULL, NULL, NULL));
  EQUAL(*launch(new_kernel(second, "loaded"), new_buffer(sizeof(cl_uint), NULL)), ITEMS);
}

static cl_program safe_program(void) {
  static cl_program program;
  const char *source =
      "kernel void lines(global uint *out, write_only image1d_buffer_t image) {\n"
      "  out[get_global_id(0)] = get_global_id(0);\n"
      "}\n"
      "kernel void aliased(global uint *a, global const uint *b) {\n"
      "  size_t i = get_global_id(0);\n"
      "  a[i] = i;\n"
      "  a[i] += b[i];\n"
      "}\n"
      "kernel void ungrouped(global uint *out) { out[get_global_id(0)] = get_local_size(0); }\n"
      "kernel void one_group(global uint *out) { out[get_global_id(0)] = get_local_id(0); }\n";
  if (!program) program = build_source(context, source, NULL);
  return program;
}

// The kernel leaves it alone, as PoCL 3.1 crashes in a write to such an image.
TEST(a_writable_image_over_a_buffer) {
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER,
                         .image_width = ITEMS,
                         .buffer = new_buffer(ITEMS * sizeof(cl_uint4), NULL)};
  cl_mem image = OWN(MAKE(clCreateImage, context, 0, &format, &shape, NULL));
  cl_kernel kernel = new_kernel(safe_program(), "lines");
  SET_ARG(kernel, 1, cl_mem, image);
  check_counting(launch(kernel, new_buffer(WORD_BYTES, NULL)), 1);
}

TEST(arguments_that_overlap) {
  cl_kernel kernel = new_kernel(safe_program(), "aliased");
  cl_mem buffer = new_buffer(WORD_BYTES, NULL);
  SET_ARG(kernel, 1, cl_mem, new_sub_buffer(buffer, 0, WORD_BYTES));
  check_counting(launch(kernel, buffer), 2);
}

TEST(groups_whose_size_is_left_to_the_driver) {
  cl_kernel kernel = new_kernel(safe_program(), "ungrouped");
  cl_mem out = new_buffer(WORD_BYTES, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){999}, NULL, NO_EVENTS));
  const cl_uint *sizes = (cl_uint *)contents(out);
  CHECK(sizes[0] > 0);
  for (size_t i = 0; i < 999; i++) EQUAL(sizes[i], sizes[0]);
}

TEST(a_single_group) {
  cl_kernel kernel = new_kernel(safe_program(), "one_group");
  cl_mem out = new_buffer(WORD_BYTES, NULL);
  SET_ARG(kernel, 0, cl_mem, out);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){GROUP}, &(size_t){GROUP}, NO_EVENTS));
  EQUAL(((cl_uint *)contents(out))[GROUP - 1], GROUP - 1);
}

TEST(a_work_item_function_that_an_option_replaces) {
  const char *source =
      "kernel void replaced(global uint *out) { out[get_global_id(0)] = get_group_id(0); }";
  check_writes_ids(built(source, "-Dget_group_id=get_global_id"), "replaced");
}
