#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, values);
  fputc('\n', stderr);
  va_end(values);
  exit(1);
}

void check(cl_int status, const char *what) {
  if (status != CL_SUCCESS) fail("%s gave OpenCL error %d", what, status);
}

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) fail("out of memory");
  return memory;
}

size_t number(const char *option, const char *text, size_t least, size_t most) {
  char *end;
  unsigned long long value = strtoull(text, &end, 10);
  if (end == text || *end || value < least || value > most) {
    fail("%s takes a number from %zu to %zu, not \"%s\"", option, least, most, text);
  }
  return value;
}

double now_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static cl_device_id *find_devices(size_t *count) {
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(0, NULL, &platform_count) != CL_SUCCESS || platform_count == 0) {
    fail("no OpenCL platform is installed");
  }
  cl_platform_id *platforms = allocate(platform_count, sizeof(cl_platform_id));
  CHECK(clGetPlatformIDs(platform_count, platforms, NULL));

  cl_device_id *ids = NULL;
  *count = 0;
  for (cl_uint i = 0; i < platform_count; i++) {
    cl_uint more = 0;
    cl_int status = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 0, NULL, &more);
    if (status == CL_DEVICE_NOT_FOUND) continue;
    check(status, "clGetDeviceIDs");
    cl_device_id *longer = realloc(ids, (*count + more) * sizeof(cl_device_id));
    if (!longer) fail("out of memory");
    ids = longer;
    CHECK(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, more, ids + *count, NULL));
    *count += more;
  }
  free(platforms);
  if (*count == 0) fail("no OpenCL device was found");
  return ids;
}

static void open_device(device *it, cl_device_id id, const char *source, const char *kernel_name) {
  cl_int status;
  CHECK(clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof it->name, it->name, NULL));
  it->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
  check(status, "clCreateContext");
  it->queue = clCreateCommandQueue(it->context, id, CL_QUEUE_PROFILING_ENABLE, &status);
  check(status, "clCreateCommandQueue");

  cl_program program = clCreateProgramWithSource(it->context, 1, &source, NULL, &status);
  check(status, "clCreateProgramWithSource");
  status = clBuildProgram(program, 1, &id, "", NULL, NULL);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    size_t size;
    CHECK(clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *log = allocate(size + 1, 1);
    CHECK(clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL));
    fail("the kernel does not build for %s:\n%s", it->name, log);
  }
  check(status, "clBuildProgram");
  it->kernel = clCreateKernel(program, kernel_name, &status);
  check(status, "clCreateKernel");
  CHECK(clReleaseProgram(program));
}

device *open_devices(size_t wanted, const char *source, const char *kernel_name, size_t *count) {
  cl_device_id *ids = find_devices(count);
  if (wanted > *count) fail("%zu devices were asked for, and %zu found", wanted, *count);
  if (wanted) *count = wanted;
  device *devices = allocate(*count, sizeof(device));
  for (size_t i = 0; i < *count; i++) open_device(&devices[i], ids[i], source, kernel_name);
  free(ids);
  return devices;
}

void close_devices(device *devices, size_t count) {
  for (size_t i = 0; i < count; i++) {
    CHECK(clReleaseKernel(devices[i].kernel));
    CHECK(clReleaseCommandQueue(devices[i].queue));
    CHECK(clReleaseContext(devices[i].context));
  }
  free(devices);
}

cl_mem create_buffer(const device *on, size_t bytes, void *contents) {
  cl_int status;
  cl_mem_flags flags = contents ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_WRITE_ONLY;
  cl_mem buffer = clCreateBuffer(on->context, flags, bytes, contents, &status);
  check(status, "clCreateBuffer");
  return buffer;
}

void finish(const device *on) {
  /* Not clFinish, which in rusticl 22.3 does not wait for commands that were already flushed. */
  cl_event marker;
  CHECK(clEnqueueMarkerWithWaitList(on->queue, 0, NULL, &marker));
  CHECK(clWaitForEvents(1, &marker));
  CHECK(clReleaseEvent(marker));
}
