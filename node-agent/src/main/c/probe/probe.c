/* clpool-probe [COUNT]: an ordinary OpenCL program for `clpool doctor`, in a process of its own
 * because a driver can crash or hang. It lists the devices of every platform, and sends a word to
 * each of a platform's first COUNT and back.
 *
 * It prints "platform NAME", "device NAME", and after a trial "passed" or "failed REASON". */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void try_device(cl_device_id device) {
  const cl_uint sent = 0x600dcafe;
  cl_uint received = 0;
  cl_int error = CL_SUCCESS;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  cl_command_queue queue = context ? clCreateCommandQueue(context, device, 0, &error) : NULL;
  cl_mem buffer = queue ? clCreateBuffer(context, 0, sizeof sent, NULL, &error) : NULL;
  if (buffer) {
    error = clEnqueueFillBuffer(queue, buffer, &sent, sizeof sent, 0, sizeof sent, 0, NULL, NULL);
  }
  if (error == CL_SUCCESS) {
    error = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof sent, &received, 0, NULL, NULL);
  }
  if (error != CL_SUCCESS) {
    printf("failed OpenCL error %d\n", error);
  } else {
    puts(received == sent ? "passed" : "failed wrong bytes came back");
  }
  if (buffer) clReleaseMemObject(buffer);
  if (queue) clReleaseCommandQueue(queue);
  if (context) clReleaseContext(context);
}

static void list_platform(cl_platform_id platform, unsigned long trials) {
  char name[1024] = "";
  clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
  printf("platform %s\n", name);
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) != CL_SUCCESS || !count) return;
  cl_device_id *devices = calloc(count, sizeof *devices);
  if (devices && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices, NULL) == CL_SUCCESS) {
    for (cl_uint i = 0; i < count; i++) {
      name[0] = '\0';
      clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
      printf("device %s\n", name);
      if (i < trials) try_device(devices[i]);
    }
  }
  free(devices);
}

int main(int argc, char **argv) {
  unsigned long trials = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
  setlinebuf(stdout);
  cl_uint count = 0;
  if (clGetPlatformIDs(0, NULL, &count) != CL_SUCCESS || count == 0) return 0;
  cl_platform_id *platforms = calloc(count, sizeof *platforms);
  if (platforms && clGetPlatformIDs(count, platforms, NULL) == CL_SUCCESS) {
    for (cl_uint i = 0; i < count; i++) list_platform(platforms[i], trials);
  }
  free(platforms);
  return 0;
}
