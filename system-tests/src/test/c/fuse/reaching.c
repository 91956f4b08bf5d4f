// Launches that are split although the program's text has words against it, or is not at hand.
#include "fuse/launch.h"

static void check_writes_ids(cl_program program, const char *name) {
  check_counting(launch(new_kernel(program, name), new_buffer(WORD_BYTES, NULL)), 1);
}

TEST(a_kernel_beside_one_with_atomics) {
  const char *source =
      "#define JOIN(a, b) a##b\n"
      "#ifndef __OPENCL_VERSION__\n#define ID atomic_inc(out)\n#endif\n"
      "#ifndef get_group_id\n#define ID JOIN(get_global, _id)(0)\n#endif\n"
      "kernel void other(volatile global uint *n) { printf(\"%u\", atomic_inc(n)); }\n"
      "kernel void beside(global uint *out) { out[get_global_id(0)] = ID; }\n";
  check_writes_ids(built(source, NULL), "beside");
}

TEST(local_atomics) {
  const char *source =
      "kernel void tallies(global uint *out) {\n"
      "  volatile local uint count[1];\n"
      "  count[0] = 0;\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  atomic_inc(&count[0]);\n"
      "  barrier(CLK_LOCAL_MEM_FENCE);\n"
      "  out[get_global_id(0)] = get_group_id(0) * count[0] + get_local_id(0);\n"
      "}\n";
  check_writes_ids(built(source, NULL), "tallies");
}

TEST(a_linked_program_and_its_binary) {
  cl_program units[] = {
      new_program("uint id(void) { return get_group_id(0) * 64 + get_local_id(0); }"),
      new_program("uint id(void);\n"
                  "kernel void linked(global uint *out) { out[get_global_id(0)] = id(); }\n"
                  "kernel void loaded(global uint *out) { out[id()] = get_global_id(0); }\n")};
  for (size_t i = 0; i < COUNT(units); i++) {
    OK(clCompileProgram(units[i], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  }
  cl_program first = OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 2, units, NULL, NULL));
  check_writes_ids(first, "linked");
  size_t size = INFO(size_t, clGetProgramInfo, first, CL_PROGRAM_BINARY_SIZES);
  const uint8_t *binary = zeros(size);
  OK(clGetProgramInfo(first, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  cl_program second =
      OWN(MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
  OK(clBuildProgram(second, 0, NULL, NULL, NULL, NULL));
  check_writes_ids(second, "loaded");
}

// One buffer holds the input and both outputs, as CLBlast's scratch buffer does.
TEST(one_buffer_for_several_arguments) {
  const char *source =
      "kernel void thrice(global uint *a, const global uint *b, global uchar *c, uint n) {\n"
      "  size_t i = get_global_id(0);\n"
      "  a[n + i] = b[i] + i;\n"
      "  c[4 * (2 * n + i)] = b[n + i];\n"
      "}\n";
  cl_kernel kernel = new_kernel(built(source, NULL), "thrice");
  cl_mem all = new_buffer(3 * (size_t)WORD_BYTES, NULL);
  OK(clEnqueueFillBuffer(queue, all, &(cl_uint){0x700}, 4, 0, 3 * (size_t)WORD_BYTES, NO_EVENTS));
  SET_ARG(kernel, 1, cl_mem, all);
  SET_ARG(kernel, 2, cl_mem, all);
  SET_ARG(kernel, 3, cl_uint, ITEMS);
  const cl_uint *words = launch(kernel, all);
  for (cl_uint i = 0; i < ITEMS; i++) {
    EQUAL(words[i], 0x700);
    EQUAL(words[ITEMS + i], 0x700 + i);
    EQUAL(words[2 * ITEMS + i], 0x700 + i % 256);
  }
}

// Two writable arguments that overlap would keep `twice` whole.
TEST(const_is_read_only_unless_it_is_cast_away) {
  const char *source =
      "kernel void uncasts(const global uint *out) {\n"
      "  ((global uint *)out)[get_global_id(0)] = get_global_id(0);\n"
      "}\n"
      "kernel void twice(global uint *out, const global uint *a, const global uint *b) {\n"
      "  out[get_global_id(0)] = a[get_global_id(0)] + *(b + get_global_id(0));\n"
      "}\n";
  cl_program program = built(source, NULL);
  cl_mem ids = new_buffer(WORD_BYTES, NULL);
  launch_on(queue, new_kernel(program, "uncasts"), ids, NO_EVENTS);
  cl_kernel twice = new_kernel(program, "twice");
  SET_ARG(twice, 1, cl_mem, ids);
  SET_ARG(twice, 2, cl_mem, new_sub_buffer(ids, 0, WORD_BYTES));
  check_counting(launch(twice, new_buffer(WORD_BYTES, NULL)), 2);
}

// The members meet within a row, and the first column keeps what it had.
TEST(an_image_that_is_written_and_then_read) {
  enum { WIDTH = 51, HEIGHT = 83 };
  const char *source =
      "kernel void paints(write_only image2d_t image) {\n"
      "  int i = get_global_id(0);\n"
      "  write_imageui(image, (int2)(1 + i % 50, i / 50), (uint4)(i));\n"
      "}\n"
      "kernel void looks(global uint *out, read_only image2d_t image) {\n"
      "  int i = get_global_id(0);\n"
      "  out[i] = i == read_imageui(image, (int2)(1 + i % 50, i / 50)).x\n"
      "      ? i * read_imageui(image, (int2)(0, i / 50)).w : 1;\n"
      "}\n";
  cl_program program = built(source, NULL);
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT16};
  cl_mem image = OWN(MAKE(clCreateImage2D, context, 0, &format, WIDTH, HEIGHT, 0, NULL));
  OK(clEnqueueFillImage(queue, image, (cl_uint[]){3, 3, 3, 3}, (size_t[3]){0},
                        (size_t[]){WIDTH, HEIGHT, 1}, NO_EVENTS));
  launch_on(queue, new_kernel(program, "paints"), image, NO_EVENTS);
  cl_kernel looks = new_kernel(program, "looks");
  SET_ARG(looks, 1, cl_mem, image);
  check_counting(launch(looks, new_buffer(WORD_BYTES, NULL)), 3);
}

// The members meet within a layer, and the last rows keep what they had.
TEST(layers_of_an_image) {
  enum { WIDTH = 8, HEIGHT = 35, LAYERS = 15, PIXELS = WIDTH * HEIGHT * LAYERS };
  const char *source =
      "kernel void stacks(write_only image2d_array_t image) {\n"
      "  int i = get_global_id(0);\n"
      "  write_imageui(image, (int4)(i % 8, i / 8 % 35, i / 280, 0), (uint4)(i));\n"
      "}\n";
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY,
                         .image_width = WIDTH,
                         .image_height = HEIGHT,
                         .image_array_size = LAYERS};
  cl_uint4 *pixels = memset(zeros(PIXELS * sizeof *pixels), 0xff, PIXELS * sizeof *pixels);
  cl_mem image = OWN(MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels));
  launch_on(queue, new_kernel(built(source, NULL), "stacks"), image, NO_EVENTS);
  OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){WIDTH, HEIGHT, LAYERS}, 0,
                        0, pixels, NO_EVENTS));
  for (cl_uint i = 0; i < PIXELS; i++) EQUAL(pixels[i].s[3], i < ITEMS ? i : CL_UINT_MAX);
}
