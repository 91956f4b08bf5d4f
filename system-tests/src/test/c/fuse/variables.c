// Program-scope variables are on one member, whichever queue or micro-program uses them.
#include "fuse/launch.h"
// After the OpenCL headers have their settings.
#include <CL/cl_clpool_microprogram.h>

POOL_TEST(a_micro_program_finds_them_from_any_queue) {
  const char *source = "global uint runs; kernel void counts(global uint *out) { *out = ++runs; }";
  cl_kernel counts = new_kernel(built(source, variables_language()), "counts");
  cl_microprogram_api_clpool mp;
  cl_platform_id owner = INFO(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  CHECK(clLoadMicroprogramApiCLPOOL(owner, &mp));
  for (int member = 0; member < 2; member++) {
    cl_mem out = new_buffer(sizeof(cl_uint), NULL);
    cl_microprogram_clpool steps = MAKE(mp.create, context);
    cl_micro_name_clpool target = mp.new_buffer(steps, out);
    cl_micro_name_clpool one = mp.new_register(steps, CL_MICRO_LONG_CLPOOL, &(cl_long){1});
    mp.launch(steps, counts, 1, &target, 1, NULL, &one, NULL);
    OK(mp.finalize(steps));
    cl_command_queue fresh = new_queue(0);
    OK(mp.enqueue(fresh, steps, 0, NULL, 10, NULL, NULL, NO_EVENTS));
    OK(clFinish(fresh));
    OK(mp.release(steps));
    EQUAL(*(cl_uint *)contents(out), member + 1);
  }
}

// Each text is unlike all before it, since PoCL gives equal programs one set of variables.
static const char *new_counter(bool is_in_function) {
  static int serial;
  char *source = (char *)zeros(200);
  serial++;
  snprintf(source, 200,
           "%s uint runs = %d; %s return ++runs - %d; }\n"
           "kernel void counts(global uint *out) { *out = next(); }",
           is_in_function ? "uint next(void) { static" : "global", serial,
           is_in_function ? "" : "uint next(void) {", serial);
  return source;
}

// Each new queue is on the next member, and so is the buffer that it fills.
static void check_counts_from_any_queue(cl_program program) {
  cl_kernel counts = new_kernel(program, "counts");
  for (cl_uint run = 1; run <= 4; run++) {
    cl_command_queue fresh = new_queue(0);
    cl_mem out = new_buffer(sizeof run, NULL);
    OK(clEnqueueFillBuffer(fresh, out, &run, 1, 0, sizeof run, NO_EVENTS));
    OK(clFinish(fresh));
    SET_ARG(counts, 0, cl_mem, out);
    OK(enqueue(fresh, counts, 1, NO_EVENTS));
    OK(clFinish(fresh));
    EQUAL(first_word(out), run);
  }
}

static cl_program linked(cl_program unit) {
  return OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &unit, NULL, NULL));
}

static cl_program loaded(cl_program original) {
  size_t size = INFO(size_t, clGetProgramInfo, original, CL_PROGRAM_BINARY_SIZES);
  const uint8_t *binary = zeros(size);
  OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  return OWN(MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, NULL));
}

POOL_TEST(a_program_finds_them_however_it_was_made) {
  for (int is_in_function = 0; is_in_function < 2; is_in_function++) {
    cl_program from_source = built(new_counter(is_in_function), variables_language());
    cl_program from_binary = loaded(built(new_counter(is_in_function), variables_language()));
    OK(clBuildProgram(from_binary, 0, NULL, NULL, NULL, NULL));
    cl_program unit = new_program(new_counter(is_in_function));
    OK(clCompileProgram(unit, 0, NULL, variables_language(), 0, NULL, NULL, NULL, NULL));
    check_counts_from_any_queue(from_source);
    check_counts_from_any_queue(from_binary);
    check_counts_from_any_queue(linked(unit));
  }
}
