/* Runs one kernel, prints a line, and then does nothing until its standard input ends. */
#include <stdio.h>

#include "common.h"

int main(void) {
  const size_t one = 1;
  size_t count = 0;
  cl_uint answer = 0;
  device *on = open_devices(1, "kernel void set(global uint *n) { n[0] = 7; }", "set", &count);
  cl_mem buffer = create_buffer(on, sizeof answer, NULL);
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &buffer));
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(on->queue, buffer, CL_TRUE, 0, sizeof answer, &answer, 0, NULL, NULL));
  if (answer != 7) fail("the kernel wrote %u, not 7", answer);
  if (puts("idle") < 0 || fflush(stdout) != 0) fail("cannot write");
  while (getchar() != EOF) continue;
  CHECK(clReleaseMemObject(buffer));
  close_devices(on, count);
  return 0;
}
