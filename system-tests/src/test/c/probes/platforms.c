// Uses all platforms that have a device at once, passing one word through each in turn, and prints
// their versions.
#include <stdio.h>

#include "common/check.h"

int main(void) {
  cl_platform_id platforms[16];
  cl_uint count;
  OK(clGetPlatformIDs(COUNT(platforms), platforms, &count));
  cl_uint word = 0;
  for (cl_uint i = 0; i < count && i < COUNT(platforms); i++) {
    cl_device_id device;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) continue;
    cl_context context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
    cl_program program = build_source(context, "kernel void raise(global uint *n) { ++*n; }", NULL);
    cl_kernel kernel = MAKE(clCreateKernel, program, "raise");
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &word);
    cl_uint before = word;
    SET_ARG(kernel, 0, cl_mem, buffer);
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS));
    EQUAL(word, before + 1);

    char version[1024];
    OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, sizeof version, version, NULL));
    puts(version);
  }
  return 0;
}
