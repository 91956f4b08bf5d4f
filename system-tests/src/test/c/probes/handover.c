// Moves buffers between the first two devices, and stops at checkpoints so that the caller can see
// which links the bytes took. usage: handover MIB
#include <stdlib.h>

#include "common/check.h"

static const char *source =
    "kernel void raise(global uint *words) { words[get_global_id(0)] += get_global_id(0); }\n"
    "kernel void count_wrong(global uint *wrong, global uint *words, uint factor, uint from) {\n"
    "  uint i = get_global_id(0);\n"
    "  if (words[i] != (i < from ? 0 : i * factor)) atomic_inc(wrong);\n"
    "}\n";

static cl_context context;
static cl_program program;
static size_t words;

static void launch(cl_command_queue queue, cl_kernel kernel) {
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &words, &(size_t){64}, NO_EVENTS));
  OK(clFinish(queue));
  OK(clReleaseKernel(kernel));
}

static void raise_on(cl_command_queue queue, cl_mem buffer) {
  cl_kernel kernel = MAKE(clCreateKernel, program, "raise");
  SET_ARG(kernel, 0, cl_mem, buffer);
  launch(queue, kernel);
}

// On the device, so that no bulk bytes come to the client: word i is i * factor, or 0 below `from`.
static void verify_on(cl_command_queue queue, cl_mem buffer, cl_uint factor, cl_uint from) {
  cl_uint wrong = 0;
  cl_mem count = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &wrong);
  cl_kernel kernel = MAKE(clCreateKernel, program, "count_wrong");
  SET_ARG(kernel, 0, cl_mem, count);
  SET_ARG(kernel, 1, cl_mem, buffer);
  SET_ARG(kernel, 2, cl_uint, factor);
  SET_ARG(kernel, 3, cl_uint, from);
  launch(queue, kernel);
  OK(clEnqueueReadBuffer(queue, count, CL_TRUE, 0, 4, &wrong, NO_EVENTS));
  EQUAL(wrong, 0);
  OK(clReleaseMemObject(count));
}

static void zero_on(cl_command_queue queue, cl_mem buffer, size_t size) {
  OK(clEnqueueFillBuffer(queue, buffer, &(cl_uint){0}, 4, 0, size, NO_EVENTS));
  OK(clFinish(queue));
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  size_t size = strtoul(argv[1], NULL, 10) * MIB;
  words = size / 4;
  cl_uint count;
  cl_device_id *devices = all_devices(&count);
  CHECK(count >= 2);
  context = MAKE(clCreateContext, NULL, 2, devices, NULL, NULL);
  cl_command_queue first = MAKE(clCreateCommandQueue, context, devices[0], 0);
  cl_command_queue second = MAKE(clCreateCommandQueue, context, devices[1], 0);
  program = build_source(context, source, NULL);

  cl_mem buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
  zero_on(first, buffer, size);
  raise_on(first, buffer);
  checkpoint("made");

  raise_on(second, buffer);
  verify_on(second, buffer, 2, 0);
  checkpoint("handed-over");

  zero_on(first, buffer, MIB);
  verify_on(second, buffer, 2, MIB / 4);
  checkpoint("one-mib-changed");

  words = 16 * MIB / 4;
  cl_uint *host = malloc(16 * MIB);
  for (cl_uint i = 0; i < words; i++) host[i] = i * 7;
  cl_mem table =
      MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 16 * MIB, host);
  free(host);
  for (int round = 0; round < 6; round++) verify_on(round % 2 ? second : first, table, 7, 0);
  checkpoint("read-only-shared");
  return 0;
}
