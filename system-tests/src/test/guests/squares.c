/* Squares numbers on the first device and checks them: once at the start, once when standard input
 * ends, and once more from an exit handler. The buffer starts with a text for captures to find. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 1 << 18 };

static const char MARK[] = "the program's own data";
static const char *source =
    "kernel void square(global uint *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;

static void require(int holds, const char *step) {
  if (holds) return;
  printf("failed: %s\n", step);
  _exit(1);
}

static void compute(const char *moment) {
  static cl_uint in[COUNT];
  static cl_uint out[COUNT];
  for (size_t i = 0; i < COUNT; i++) in[i] = (cl_uint)random();
  memcpy(in, MARK, sizeof MARK);
  const size_t count = COUNT;
  require(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof in, in, 0, NULL, NULL), "write");
  require(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL), "launch");
  require(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL), "read");
  for (size_t i = 0; i < COUNT; i++) require(out[i] == in[i] * in[i], "comparison");
  printf("right %s\n", moment);
}

static void compute_at_exit(void) { compute("at exit"); }

int main(void) {
  setlinebuf(stdout);
  srandom((unsigned)getpid());
  /* Before any library can register its own, so that this one runs after theirs. */
  atexit(compute_at_exit);
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  require(!clGetPlatformIDs(1, &platform, NULL), "no platform");
  require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "no device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  require(context != NULL, "context");
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, COUNT * sizeof(cl_uint), NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  require(queue && buffer && program && !clBuildProgram(program, 0, NULL, "", NULL, NULL), "build");
  kernel = clCreateKernel(program, "square", NULL);
  require(kernel && !clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "kernel");
  compute("at first");
  while (getchar() != EOF) {
  }
  compute("again");
}
