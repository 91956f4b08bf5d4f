// The kernel language is the one that the queries describe, whatever more the node's driver has.
#include "behaviour/harness.h"

#define ANSWER(value) "\nkernel void answer(global uint *out) { *out = " value "; }\n"

POOL_TEST(no_query_or_macro_names_a_version_above_3_0) {
  cl_name_version languages[16];
  size_t size;
  OK(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_ALL_VERSIONS, sizeof languages, languages, &size));
  for (size_t i = 0; i < size / sizeof languages[0]; i++) {
    CHECK(languages[i].version < CL_MAKE_VERSION(3, 1, 0));
  }
  const char *source =
      "#if defined CL_VERSION_3_1 || __OPENCL_C_VERSION__ > 300\n#error\n#endif" ANSWER(
          "__OPENCL_VERSION__");
  EQUAL(answer_of(built(source, NULL)), 300);
  EQUAL(clBuildProgram(new_program(ANSWER("1")), 0, NULL, "-cl-std=CL3.1", NULL, NULL),
        CL_INVALID_BUILD_OPTIONS);
}

POOL_TEST(functions_of_absent_features_do_not_build) {
  const char *names[] = {"'get_default_queue'", "'read_pipe'", "'release_event'"};
  cl_program program = new_program(
      "#define OF_EVENT(what) what##_event\n"
      "void c(void) { OF_EVENT(release)(0); }\n"
      "void d(void) { get_default_queue(); }\n"
      "void e(void) { read_pipe(0, 0); }\n");
  EQUAL(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  const char *log = TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  for (size_t i = 0; i < COUNT(names); i++) CHECK(strstr(log, names[i]));
}

POOL_TEST(a_program_may_use_their_names_for_its_own) {
  cl_program program = built(
      "uint get_default_queue(void) { return 1; }\n"
      "#ifndef write_pipe\n#define write_pipe(x) (x)\n#endif\n"
      "kernel void release_event(global uint *read_pipe) { *read_pipe = 0; }\n" ANSWER(
          "get_default_queue() + write_pipe(20) + sub_group_any"),
      "-cl-std=CL3.0 -Werror -cl-kernel-arg-info -Dsub_group_any=300");
  EQUAL(answer_of(program), 321);
  cl_kernel kernel = new_kernel(program, "release_event");
  CHECK(strcmp(TEXT(clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME), "read_pipe") == 0);
  cl_mem buffer = new_buffer(4, &(cl_uint){7});
  OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
  OK(enqueue(queue, kernel, 1, NO_EVENTS));
  EQUAL(first_word(buffer), 0);
}
