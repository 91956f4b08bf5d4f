/* How the time grows with the number of live objects, and of commands that wait in a queue. */
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { FEW = 10000, MANY = 10 * FEW, ROUNDS = 3 };

static void launch(const device *on, cl_mem buffer, cl_event gate) {
  const size_t one = 1;
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &buffer));
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &one, NULL, gate ? 1 : 0,
                               gate ? &gate : NULL, NULL));
}

static cl_mem new_counter(const device *on) {
  cl_uint zero = 0;
  cl_int status = CL_SUCCESS;
  cl_mem counter = clCreateBuffer(on->context, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero, &status);
  CHECK(status);
  return counter;
}

static void expect_count(const device *on, cl_mem counter, size_t expected) {
  cl_uint count = 0;
  CHECK(clEnqueueReadBuffer(on->queue, counter, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL));
  if (count != expected) fail("counted %u, not %zu", count, expected);
}

static double time_objects(const device *on, size_t count) {
  cl_mem *counters = allocate(count, sizeof(cl_mem));
  double start = now_seconds();
  for (size_t i = 0; i < count; i++) launch(on, counters[i] = new_counter(on), NULL);
  expect_count(on, counters[count - 1], 1);
  for (size_t i = 0; i < count; i++) CHECK(clReleaseMemObject(counters[i]));
  finish(on);
  free(counters);
  return now_seconds() - start;
}

static double time_commands(const device *on, size_t count) {
  cl_int status = CL_SUCCESS;
  cl_event gate = clCreateUserEvent(on->context, &status);
  CHECK(status);
  cl_mem counter = new_counter(on);
  double start = now_seconds();
  for (size_t i = 0; i < count; i++) launch(on, counter, i == 0 ? gate : NULL);
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  expect_count(on, counter, count);
  double seconds = now_seconds() - start;
  CHECK(clReleaseMemObject(counter));
  CHECK(clReleaseEvent(gate));
  return seconds;
}

int main(void) {
  size_t count = 0;
  device *on = open_devices(1, "kernel void count(global uint *n) { n[0]++; }", "count", &count);
  time_objects(on, FEW);
  time_commands(on, FEW);
  for (int round = 0; round < ROUNDS; round++) {
    printf("few-objects %f\n", time_objects(on, FEW));
    printf("many-objects %f\n", time_objects(on, MANY));
    printf("few-commands %f\n", time_commands(on, FEW));
    printf("many-commands %f\n", time_commands(on, MANY));
  }
  close_devices(on, count);
  return 0;
}
