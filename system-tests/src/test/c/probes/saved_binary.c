// Loads the program binary in the file that it is given, and runs its kernel, which was built from
//   kernel void scale(global uint *values, uint factor) { values[get_global_id(0)] *= factor; }
#include <stdio.h>

#include "common/check.h"

int main(int argc, char **argv) {
  static unsigned char bytes[MIB];
  CHECK(argc == 2);
  FILE *file = fopen(argv[1], "rb");
  CHECK(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  EQUAL(fclose(file), 0);

  cl_uint count = 0;
  const cl_device_id *device = all_devices(&count);
  cl_context context = MAKE(clCreateContext, NULL, 1, device, NULL, NULL);
  cl_command_queue queue = MAKE(clCreateCommandQueue, context, *device, 0);
  const unsigned char *binary = bytes;
  cl_program program = MAKE(clCreateProgramWithBinary, context, 1, device, &size, &binary, NULL);
  OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = MAKE(clCreateKernel, program, "scale");

  cl_uint values[] = {1, 2, 3};
  cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof values, values);
  SET_ARG(kernel, 0, cl_mem, buffer);
  SET_ARG(kernel, 1, cl_uint, 7);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT(values)}, NULL, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, NO_EVENTS));
  printf("%u %u %u\n", values[0], values[1], values[2]);
  return 0;
}
