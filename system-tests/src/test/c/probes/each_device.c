// Lists the strict cards of its job and stops at a checkpoint. Then it uses each in a context of
// its own, and prints "card N works" or "card N: error CODE".
#include <stdio.h>

#include "common/check.h"

static cl_int use(cl_device_id device) {
  cl_int status = CL_SUCCESS;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  if (!context) return status;
  cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
  cl_mem buffer = MAKE(clCreateBuffer, context, 0, KIB, NULL);
  OK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, KIB, NO_EVENTS));
  return clFinish(queue);
}

int main(void) {
  cl_uint count = 0;
  const cl_device_id *devices = all_devices(&count);
  checkpoint("listed");
  for (cl_uint i = 0; i < count; i++) {
    cl_uchar uuid[CL_UUID_SIZE_KHR];
    OK(clGetDeviceInfo(devices[i], CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL));
    cl_int status = use(devices[i]);
    if (status == CL_SUCCESS) {
      printf("card %d works\n", uuid[CL_UUID_SIZE_KHR - 1]);
    } else {
      printf("card %d: error %d\n", uuid[CL_UUID_SIZE_KHR - 1], status);
    }
  }
  return 0;
}
