// Creates, launches and releases, over and over. A fifth of the cycles warms up. usage: cycles
// COUNT
#include <stdlib.h>

#include "common/check.h"

static void cycle(cl_context context, cl_command_queue queue, cl_program program, cl_uint number) {
  cl_mem buffer = MAKE(clCreateBuffer, context, 0, 256, NULL);
  cl_kernel kernel = MAKE(clCreateKernel, program, "store");
  SET_ARG(kernel, 0, cl_mem, buffer);
  SET_ARG(kernel, 1, cl_uint, number);
  cl_event event;
  OK(clEnqueueTask(queue, kernel, 0, NULL, &event));
  if (number % 64 == 0) {
    cl_uint stored;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &stored, 1, &event, NULL));
    EQUAL(stored, number);
  }
  OK(clReleaseEvent(event));
  OK(clReleaseKernel(kernel));
  OK(clReleaseMemObject(buffer));
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  cl_uint cycles = (cl_uint)strtoul(argv[1], NULL, 10);
  cl_uint count;
  cl_device_id device = all_devices(&count)[0];
  cl_context context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
  cl_program program =
      build_source(context, "kernel void store(global uint *out, uint n) { *out = n; }", NULL);
  for (cl_uint number = 1; number <= cycles; number++) {
    cycle(context, queue, program, number);
    if (number != cycles / 5 && number != cycles) continue;
    OK(clFinish(queue));
    checkpoint(number == cycles ? "after" : "before");
  }
  return 0;
}
