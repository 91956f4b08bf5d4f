/* What 100 launches cost the program: enqueued one by one, and replayed from a command buffer. */
#include <stdio.h>

#include "common.h"

enum { LAUNCHES = 100, ROUNDS = 200, TURNS = 7 };

/* Headers differ on whether they declare these. */
typedef void *create_function(cl_uint, const cl_command_queue *, const void *, cl_int *);
typedef cl_int record_function(void *, void *, const void *, cl_kernel, cl_uint, const size_t *,
                               const size_t *, const size_t *, cl_uint, const void *, void *,
                               void *);
typedef cl_int finalize_function(void *);
typedef cl_int enqueue_function(cl_uint, void *, void *, cl_uint, const cl_event *, cl_event *);

static const size_t one = 1;

static void *find(const char *name) {
  cl_platform_id platform = NULL;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function) fail("the platform has no %s", name);
  return function;
}

static void *record(const device *on) {
  cl_int status = CL_SUCCESS;
  void *steps = ((create_function *)find("clCreateCommandBufferKHR"))(1, &on->queue, NULL, &status);
  CHECK(status);
  record_function *add = (record_function *)find("clCommandNDRangeKernelKHR");
  for (int i = 0; i < LAUNCHES; i++) {
    CHECK(add(steps, NULL, NULL, on->kernel, 1, NULL, &one, NULL, 0, NULL, NULL, NULL));
  }
  CHECK(((finalize_function *)find("clFinalizeCommandBufferKHR"))(steps));
  return steps;
}

/* Launches one by one unless it is given steps. */
static void measure(const device *on, void *steps) {
  enqueue_function *replay = (enqueue_function *)find("clEnqueueCommandBufferKHR");
  double sending = 0;
  double start = now_seconds();
  for (int round = 0; round < ROUNDS; round++) {
    double before = now_seconds();
    if (steps) CHECK(replay(0, NULL, steps, 0, NULL, NULL));
    for (int i = 0; !steps && i < LAUNCHES; i++) {
      CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
    }
    CHECK(clFlush(on->queue));
    sending += now_seconds() - before;
    finish(on);
  }
  const char *form = steps ? "replayed" : "enqueued";
  printf("%s-sending %.9f\n%s-whole %.9f\n", form, sending / ROUNDS, form,
         (now_seconds() - start) / ROUNDS);
}

int main(void) {
  size_t count = 0;
  device *on = open_devices(1, "kernel void count(global uint *n) { n[0]++; }", "count", &count);
  cl_uint total = 0;
  cl_int status = CL_SUCCESS;
  cl_mem counter = clCreateBuffer(on->context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, &status);
  CHECK(status);
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &counter));
  void *steps = record(on);
  for (int turn = 0; turn < TURNS; turn++) {
    measure(on, NULL);
    measure(on, steps);
  }
  CHECK(clEnqueueReadBuffer(on->queue, counter, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL));
  if (total != 2 * TURNS * ROUNDS * LAUNCHES) fail("%u launches were counted", total);
  return 0;
}
