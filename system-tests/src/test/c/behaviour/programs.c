// Building, compiling, linking, and binaries.
#include "behaviour/harness.h"

static const char *answer_source = "kernel void answer(global uint *out) { *out = VALUE; }";

static cl_int build_status(cl_program program) {
  return INFO(cl_build_status, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
}

static cl_uint binary_type(cl_program program) {
  return INFO(cl_uint, clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
}

static uint8_t *binary_of(cl_program program, size_t *size) {
  *size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  uint8_t *binary = zeros(*size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  return binary;
}

static cl_program load(const uint8_t *binary, size_t size) {
  cl_int loaded = 1;
  cl_program program =
      OWN(MAKE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, &loaded));
  EQUAL(loaded, CL_SUCCESS);
  return program;
}

TEST(a_failed_build_has_a_log_and_can_be_tried_again) {
  cl_program program = new_program(answer_source);
  EQUAL(build_status(program), CL_BUILD_NONE);
  EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  EQUAL(build_status(program), CL_BUILD_ERROR);
  CHECK(strstr(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG), "VALUE"));
  REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "answer");

  const char *options = "-D VALUE=42";
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  EQUAL(strcmp(TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS), options), 0);
  EQUAL(strcmp(TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "answer"), 0);
  EQUAL(answer_of(program), 42);
  EQUAL(clBuildProgram(program, 0, NULL, options, NULL, NULL), CL_INVALID_OPERATION);
}

TEST(source_is_joined_and_survives_as_bytes) {
  const char *parts[] = {"constant uchar text[] = \"\xc3\xa9\"; // \xff\nIGNORED",
                         "kernel void answer(global uint *out) { *out = text[1]; }"};
  size_t lengths[] = {strlen(parts[0]) - strlen("IGNORED"), 0};
  cl_program program = OWN(MAKE(clCreateProgramWithSource, context, 2, parts, lengths));
  const char *source = TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  SAME(source, parts[0], lengths[0]);
  EQUAL(strcmp(source + lengths[0], parts[1]), 0);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(answer_of(program), 0xa9);
}

TEST(argument_info_is_withheld_if_the_options_leave_it_out) {
  cl_kernel kernel = new_kernel(built(answer_source, "-D VALUE=42"), "answer");
  size_t size;
  EQUAL(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, &size),
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
}

static void CL_CALLBACK count_build(cl_program program, void *counter) {
  EQUAL(build_status(program), CL_BUILD_SUCCESS);
  atomic_fetch_add((atomic_int *)counter, 1);
}

TEST(a_build_calls_back) {
  static atomic_int calls;
  cl_program program = new_program(answer_source);
  OK(clBuildProgram(program, 1, &device, "-D VALUE=42", count_build, &calls));
  await_count(&calls, 1);
  EQUAL(answer_of(program), 42);
  EQUAL(calls, 1);
}

static atomic_int call_has_returned;

// A driver that calls back from within the call would wait here for good.
static void CL_CALLBACK count_after_return(cl_program program, void *counter) {
  await_count(&call_has_returned, 1);
  CHECK(build_status(program) != CL_BUILD_IN_PROGRESS);
  atomic_fetch_add((atomic_int *)counter, 1);
}

POOL_TEST(steps_with_a_callback_return_first_and_calls_that_need_them_wait) {
  static atomic_int calls;
  cl_program broken = new_program(answer_source);
  cl_program object = new_program(answer_source);
  cl_program dropped = MAKE(clCreateProgramWithSource, context, 1, &answer_source, NULL);
  OK(clBuildProgram(broken, 0, NULL, NULL, count_after_return, &calls));
  OK(clCompileProgram(object, 0, NULL, "-DVALUE=42", 0, NULL, NULL, count_after_return, &calls));
  cl_program linked =
      OWN(MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &object, count_after_return, &calls));
  EQUAL(answer_of(linked), 42);
  CHECK(strstr(TEXT(clGetProgramBuildInfo, broken, device, CL_PROGRAM_BUILD_LOG), "VALUE"));
  EQUAL(build_status(broken), CL_BUILD_ERROR);
  OK(clBuildProgram(dropped, 0, NULL, "-D VALUE=42", count_build, &calls));
  OK(clReleaseProgram(dropped));
  call_has_returned = 1;
  await_count(&calls, 4);
}

TEST(objects_and_libraries_link_also_from_their_binaries) {
  cl_program header = new_program("uint twice(uint x);\n#define BASE 20\n");
  cl_program caller = new_program(
      "#include \"parts/twice.h\"\n"
      "kernel void answer(global uint *out) { *out = twice(BASE + EXTRA); }");
  cl_program callee = new_program("uint twice(uint x) { return 2 * x; }");
  OK(clCompileProgram(caller, 0, NULL, "-DEXTRA=1", 1, &header, &(const char *){"parts/twice.h"},
                      NULL, NULL));
  OK(clCompileProgram(callee, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
  EQUAL(binary_type(caller), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
  cl_program library =
      OWN(MAKE(clLinkProgram, context, 0, NULL, "-create-library", 1, &callee, NULL, NULL));
  EQUAL(binary_type(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);

  size_t size;
  const uint8_t *binary = binary_of(caller, &size);
  cl_program inputs[] = {load(binary, size), library};
  cl_program linked = OWN(MAKE(clLinkProgram, context, 1, &device, NULL, 2, inputs, NULL, NULL));
  EQUAL(binary_type(linked), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  EQUAL(answer_of(linked), 42);
}

CHILD(run_saved_binary) {
  size_t size;
  const uint8_t *binary = read_file("saved.bin", &size);
  cl_program program = load(binary, size);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(answer_of(program), 42);
}

TEST(a_binary_runs_in_a_later_process) {
  size_t size;
  const uint8_t *binary = binary_of(built(answer_source, "-D VALUE=42"), &size);
  write_file("saved.bin", binary, size);
  EQUAL(run_child("run_saved_binary"), 0);
}

// PoCL 3.1 aborts.
POOL_TEST(a_binary_can_be_built_twice) {
  size_t size;
  const uint8_t *binary = binary_of(built(answer_source, "-D VALUE=42"), &size);
  cl_program program = load(binary, size);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  EQUAL(answer_of(program), 42);
}

static void expect_invalid(const uint8_t *binary, size_t size) {
  cl_int loaded = 1;
  REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, &size, &binary,
          &loaded);
  EQUAL(loaded, CL_INVALID_BINARY);
}

TEST(a_foreign_binary_is_invalid) { expect_invalid(noise(1000), 1000); }

// PoCL 3.1 has no checksum, and crashes on some of these.
POOL_TEST(a_damaged_binary_is_invalid) {
  size_t size;
  const uint8_t *binary = binary_of(built(answer_source, "-D VALUE=42"), &size);
  for (size_t i = 0; i <= 16; i++) {
    size_t at = i * (size - 1) / 16;
    uint8_t *damaged = copy_of(binary, size);
    damaged[at] ^= 0x10;
    expect_invalid(damaged, size);
    if (at > 0) expect_invalid(binary, at);
  }
}
