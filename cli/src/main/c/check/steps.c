/* clpool-steps SECONDS: runs a small kernel over and over, and checks each result. It prints
 * "working" after the first. Exit status: 0 all were right, 1 a wrong result, 2 an OpenCL error. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CHECK(call) check((call), #call)

enum { WORDS = 1 << 16, WRONG_RESULT = 1, OPENCL_ERROR = 2 };

static cl_uint words[WORDS];

static void check(cl_int status, const char *call) {
  if (status == CL_SUCCESS) return;
  printf("OpenCL error %d from %s\n", status, call);
  exit(OPENCL_ERROR);
}

static void step(cl_command_queue queue, cl_kernel kernel, cl_mem buffer, cl_uint number) {
  const size_t items = WORDS;
  check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL), "a launch");
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL),
        "a read");
  for (cl_uint i = 0; i < WORDS; i++) {
    if (words[i] == i * number) continue;
    printf("wrong result in step %u: word %u is %u\n", number, i, words[i]);
    exit(WRONG_RESULT);
  }
}

int main(int argc, char **argv) {
  const char *source =
      "kernel void add(global uint *words) { words[get_global_id(0)] += get_global_id(0); }";
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  cl_int status = CL_SUCCESS;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "add", &status);
  check(status, "clCreateKernel");
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, &status);
  check(status, "clCreateBuffer");
  CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer));

  step(queue, kernel, buffer, 1);
  puts("working");
  (void)fflush(stdout);
  time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 0);
  for (cl_uint number = 2; time(NULL) < end; number++) step(queue, kernel, buffer, number);
  return 0;
}
