#include "common/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Thread_local void (*on_failure)(void);

void fail(const char *file, int line, const char *format, ...) {
  fprintf(stderr, "%s:%d: ", file, line);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  if (on_failure) on_failure();
  _exit(1);
}

void check_equal(const char *file, int line, const char *what, long long actual, long long wanted) {
  if (actual != wanted) fail(file, line, "%s is %lld, not %lld", what, actual, wanted);
}

void check_same(const char *file, int line, const void *actual, const void *wanted, size_t size) {
  if (memcmp(actual, wanted, size) == 0) return;
  const uint8_t *a = actual;
  const uint8_t *b = wanted;
  size_t i = 0;
  while (a[i] == b[i]) i++;
  fail(file, line, "byte %zu of %zu is 0x%02x, not 0x%02x", i, size, a[i], b[i]);
}

cl_device_id *all_devices(cl_uint *count) {
  static cl_device_id devices[64];
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, COUNT(devices), devices, count));
  CHECK(*count <= COUNT(devices));
  return devices;
}

cl_program build_source(cl_context context, const char *source, const char *options) {
  cl_program program = MAKE(clCreateProgramWithSource, context, 1, &source, NULL);
  cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
  if (status != CL_SUCCESS) {
    cl_device_id devices[64];
    char log[8192] = "";
    OK(clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL));
    clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fail(__FILE__, __LINE__, "the build failed with %d:\n%s", status, log);
  }
  return program;
}

void checkpoint(const char *name) {
  printf("checkpoint %s\n", name);
  fflush(stdout);
  for (int c = 0; c != '\n' && c != EOF;) c = getchar();
}
