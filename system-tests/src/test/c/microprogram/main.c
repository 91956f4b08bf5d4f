// microprograms random FIRST_SEED COUNT | refusals | faults | runs | files | no-grant | endless
#include <stdio.h>
#include <stdlib.h>

#include "microprogram/fixture.h"

static const char SOURCE[] =
    "kernel void stir(global uint *to, global const uint *from, uint k, float f,\n"
    "                local uint *room) {\n"
    "  uint i = get_global_id(0) + 32 * get_global_id(1);\n"
    "  room[0] = k;\n"
    "  to[i] = to[i] * 31 + (from[i] ^ k) + as_uint(f) + get_global_size(0);\n"
    "}\n"
    "kernel void add(global uint *to, constant uint *from) {\n"
    "  to[get_global_id(0)] += from[get_global_id(0)];\n"
    "}\n"
    "kernel void spin(volatile global uint *flag) { while (*flag == 0) {} }\n";

cl_microprogram_api_clpool mp;
cl_context context;
cl_command_queue queue, other_queue;
cl_kernel stir, add;
cl_microprogram_clpool m;

void begin(void) {
  if (m) OK(mp.release(m));
  m = MAKE(mp.create, context);
}

name number(cl_long value) { return mp.new_register(m, MICRO(LONG), &value); }

cl_mem new_buffer(size_t size) { return MAKE(clCreateBuffer, context, 0, size, NULL); }

cl_uint word_at(cl_command_queue on, cl_mem buffer, size_t offset) {
  cl_uint word;
  OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, offset, sizeof word, &word, NO_EVENTS));
  return word;
}

void expect_text(const char *actual, const char *wanted) {
  if (!strstr(actual, wanted)) fail(__FILE__, __LINE__, "\"%s\" lacks \"%s\"", actual, wanted);
}

cl_event start(cl_ulong step_limit, cl_micro_receiver_clpool receiver, void *user_data) {
  if (mp.finalize(m) != CL_SUCCESS) fail(__FILE__, __LINE__, "%s", mp.refusal(m));
  cl_event run;
  OK(mp.enqueue(queue, m, 0, NULL, step_limit, receiver, user_data, 0, NULL, &run));
  return run;
}

void expect_end(cl_event run, cl_int status, const char *text) {
  cl_int waited = clWaitForEvents(1, &run);
  cl_int actual = INFO(cl_int, clGetEventInfo, run, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (actual != status) {
    fail(__FILE__, __LINE__, "%d (%s), not %d (%s)", actual, mp.fault(run), status, text);
  }
  EQUAL(waited, status < 0 ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS);
  expect_text(mp.fault(run), text);
  OK(clReleaseEvent(run));
}

// For a tenant with a limit on a kernel's time.
static void test_endless_kernel(cl_program program) {
  begin();
  name flag = mp.new_buffer(m, new_buffer(4)), one = number(1);
  mp.launch(m, MAKE(clCreateKernel, program, "spin"), 1, &flag, 1, NULL, &one, NULL);
  expect_end(start(1, NULL, NULL), CL_OUT_OF_RESOURCES, "its node was lost");
}

int main(int argc, char **argv) {
  CHECK(argc > 1);
  cl_uint count;
  cl_device_id *devices = all_devices(&count);
  cl_platform_id platform = INFO(cl_platform_id, clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM);
  static char extensions[8192];
  OK(clGetPlatformInfo(platform, CL_PLATFORM_EXTENSIONS, sizeof extensions, extensions, NULL));
  expect_text(extensions, CL_CLPOOL_MICROPROGRAM_EXTENSION_NAME);
  OK(clGetDeviceInfo(devices[0], CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
  expect_text(extensions, CL_CLPOOL_MICROPROGRAM_EXTENSION_NAME);
  CHECK(clLoadMicroprogramApiCLPOOL(platform, &mp));
  context = MAKE(clCreateContext, NULL, count, devices, NULL, NULL);
  queue = MAKE(clCreateCommandQueue, context, devices[0], 0);
  other_queue = MAKE(clCreateCommandQueue, context, devices[count - 1], 0);
  cl_program program = build_source(context, SOURCE, "");
  stir = MAKE(clCreateKernel, program, "stir");
  add = MAKE(clCreateKernel, program, "add");

  const char *topic = argv[1];
  if (strcmp(topic, "random") == 0 && argc == 4) {
    test_random(strtoull(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
  } else if (strcmp(topic, "refusals") == 0) {
    test_refusals();
  } else if (strcmp(topic, "faults") == 0) {
    test_faults();
  } else if (strcmp(topic, "runs") == 0) {
    test_runs();
  } else if (strcmp(topic, "files") == 0) {
    test_files();
  } else if (strcmp(topic, "no-grant") == 0) {
    test_no_grant();
  } else {
    CHECK(strcmp(topic, "endless") == 0);
    test_endless_kernel(program);
  }
  OK(mp.release(m));
  printf("passed %s\n", topic);
  return 0;
}
