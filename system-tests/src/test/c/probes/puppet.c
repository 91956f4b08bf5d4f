// Does what lines on standard input say, in one context over all devices, so that a test can bring
// about a fault at a chosen moment. Each device has a buffer whose every word holds a count, and
// kernels add one: a command that ran twice or never shows as a wrong word.
//
//   step DEVICE [OWNER]   adds one to OWNER's buffer (default: its own) on DEVICE, and checks it
//   stream DEVICE ROUNDS  as often: writes the buffer, adds one, and checks it
//   spin DEVICE           runs a kernel that never ends
//   crash DEVICE          runs a kernel that writes to a null pointer
//   hold DEVICE MIB       keeps that much more memory on the device
//   fill DEVICE MIB       also writes all of that memory
//   count DEVICE          adds one to a global variable of a program, and checks it
//   include DEVICE PATH   builds a program that includes the file, and prints the log
//
// Line N is answered by "N begun", and then "N done: ok" or "N done: error CODE". A wrong word
// ends the program with status 1. With the argument "linger" it says "listed" when it has its
// devices, and waits for a line before it makes the context.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/opencl.h"

enum { MAX_DEVICES = 8, WORDS = 1 << 20, LINE_SIZE = 4096 };

static const char *source =
    "kernel void add(global uint *words) { words[get_global_id(0)]++; }\n"
    "kernel void spin(global volatile uint *words) { while (words[0] != 0xffffffff) {} }\n"
    "kernel void crash(global volatile uint *words) { words[0] = 1; }\n";

static cl_context context;
static cl_program program;
static cl_device_id devices[MAX_DEVICES];
static cl_command_queue queues[MAX_DEVICES];
static cl_mem buffers[MAX_DEVICES];
static cl_uint counts[MAX_DEVICES];
static cl_uint words[WORDS];

static void require(cl_int status, const char *what) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "%s failed with %d\n", what, status);
  exit(2);
}

static cl_int launch(long device, const char *name, cl_mem buffer, size_t size) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  if (status != CL_SUCCESS) return status;
  cl_event done = NULL;
  status = clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  if (status == CL_SUCCESS) {
    status = clEnqueueNDRangeKernel(queues[device], kernel, 1, NULL, &size, NULL, 0, NULL, &done);
  }
  if (status == CL_SUCCESS) status = clWaitForEvents(1, &done);
  if (done != NULL) clReleaseEvent(done);
  clReleaseKernel(kernel);
  return status;
}

static cl_int step(long device, long owner) {
  cl_int status = launch(device, "add", buffers[owner], WORDS);
  if (status != CL_SUCCESS) return status;
  counts[owner]++;
  status = clEnqueueReadBuffer(queues[device], buffers[owner], CL_TRUE, 0, sizeof words, words, 0,
                               NULL, NULL);
  for (cl_uint i = 0; i < WORDS && status == CL_SUCCESS; i++) {
    if (words[i] == counts[owner] + i) continue;
    fprintf(stderr, "WRONG WORD at %u: %u instead of %u\n", i, words[i], counts[owner] + i);
    exit(1);
  }
  return status;
}

static void set_words(cl_uint count) {
  for (cl_uint i = 0; i < WORDS; i++) words[i] = count + i;
}

static cl_int stream(long device, long rounds) {
  cl_int status = CL_SUCCESS;
  for (long round = 0; round < rounds && status == CL_SUCCESS; round++) {
    counts[device] += 1000;
    set_words(counts[device]);
    status = clEnqueueWriteBuffer(queues[device], buffers[device], CL_TRUE, 0, sizeof words, words,
                                  0, NULL, NULL);
    if (status == CL_SUCCESS) status = step(device, device);
  }
  return status;
}

static cl_int fill(long device, size_t size) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
  if (status != CL_SUCCESS) return status;
  status = clEnqueueFillBuffer(queues[device], buffer, "four", 4, 0, size, 0, NULL, NULL);
  return status == CL_SUCCESS ? clFinish(queues[device]) : status;
}

static cl_int hold(long device, size_t size) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
  return status == CL_SUCCESS ? launch(device, "add", buffer, WORDS) : status;
}

static cl_int count_on(long device) {
  static const char *text = "global uint n; kernel void count(global uint *out) { *out = ++n; }";
  static cl_kernel kernel;
  static cl_mem out;
  static cl_uint expected;
  cl_int status;
  if (kernel == NULL) {
    cl_program built = clCreateProgramWithSource(context, 1, &text, NULL, &status);
    require(status, "clCreateProgramWithSource");
    require(clBuildProgram(built, 1, &devices[device], "-cl-std=CL2.0", NULL, NULL),
            "clBuildProgram");
    kernel = clCreateKernel(built, "count", &status);
    require(status, "clCreateKernel");
    out = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof expected, NULL, &status);
    require(status, "clCreateBuffer");
    require(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out), "clSetKernelArg");
  }
  size_t one = 1;
  cl_uint seen = 0;
  status = clEnqueueNDRangeKernel(queues[device], kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
  if (status != CL_SUCCESS) return status;
  status = clEnqueueReadBuffer(queues[device], out, CL_TRUE, 0, sizeof seen, &seen, 0, NULL, NULL);
  if (status != CL_SUCCESS || seen == ++expected) return status;
  fprintf(stderr, "WRONG COUNT: %u instead of %u\n", seen, expected);
  exit(1);
}

static cl_int include(long device, const char *path) {
  const char *parts[] = {"#include \"", path, "\"\nkernel void nothing(void) {}\n"};
  cl_int status;
  cl_program built = clCreateProgramWithSource(context, COUNT(parts), parts, NULL, &status);
  require(status, "clCreateProgramWithSource");
  status = clBuildProgram(built, 1, &devices[device], NULL, NULL, NULL);
  char log[4 * LINE_SIZE] = "";
  clGetProgramBuildInfo(built, devices[device], CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  puts(log);
  clReleaseProgram(built);
  return status;
}

static cl_int obey(char *line) {
  char *rest = line + strcspn(line, " ");
  long device = strtol(rest, &rest, 10) % MAX_DEVICES;
  rest += strspn(rest, " ");
  long number = *rest == '\0' ? device : strtol(rest, NULL, 10);
  if (strstr(line, "step ") == line) return step(device, number % MAX_DEVICES);
  if (strstr(line, "stream ") == line) return stream(device, number);
  if (strstr(line, "spin ") == line) return launch(device, "spin", buffers[device], 1);
  if (strstr(line, "crash ") == line) return launch(device, "crash", NULL, 1);
  if (strstr(line, "hold ") == line) return hold(device, (size_t)number * MIB);
  if (strstr(line, "fill ") == line) return fill(device, (size_t)number * MIB);
  if (strstr(line, "count ") == line) return count_on(device);
  if (strstr(line, "include ") == line) return include(device, rest);
  fprintf(stderr, "unknown command: %s\n", line);
  exit(64);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  cl_platform_id platform;
  cl_uint count;
  cl_int status;
  require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count),
          "clGetDeviceIDs");
  if (count > MAX_DEVICES) count = MAX_DEVICES;
  char line[LINE_SIZE];
  if (argc > 1 && strcmp(argv[1], "linger") == 0) {
    puts("listed");
    if (fgets(line, sizeof line, stdin) == NULL) return 0;
  }
  context = clCreateContext(NULL, count, devices, NULL, NULL, &status);
  require(status, "clCreateContext");
  program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  require(status, "clCreateProgramWithSource");
  require(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "clBuildProgram");
  set_words(0);
  for (cl_uint i = 0; i < count; i++) {
    queues[i] = clCreateCommandQueue(context, devices[i], 0, &status);
    require(status, "clCreateCommandQueue");
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, &status);
    require(status, "clCreateBuffer");
  }
  printf("ready with %u devices\n", count);

  for (int number = 1; fgets(line, sizeof line, stdin) != NULL; number++) {
    line[strcspn(line, "\n")] = '\0';
    printf("%d begun\n", number);
    status = obey(line);
    if (status == CL_SUCCESS) {
      printf("%d done: ok\n", number);
    } else {
      printf("%d done: error %d\n", number, status);
    }
  }
  return 0;
}
