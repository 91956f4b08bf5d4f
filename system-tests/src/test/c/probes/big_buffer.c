// Moves one buffer each way in a single call, and checks every byte. usage: big_buffer MIB
#include <stdlib.h>

#include "common/check.h"
#include "common/random.h"

int main(int argc, char **argv) {
  CHECK(argc == 2);
  size_t size = strtoul(argv[1], NULL, 10) * MIB;
  cl_uint count;
  cl_device_id device = all_devices(&count)[0];
  cl_context context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  cl_command_queue queue = MAKE(clCreateCommandQueue, context, device, 0);
  uint64_t *host = malloc(size);
  CHECK(host);
  uint64_t state = 1;
  for (size_t i = 0; i < size / 8; i++) host[i] = random_next(&state);

  cl_mem small = MAKE(clCreateBuffer, context, 0, 8, NULL);
  OK(clEnqueueFillBuffer(queue, small, "x", 1, 0, 8, NO_EVENTS));
  OK(clEnqueueReadBuffer(queue, small, CL_TRUE, 0, 8, &state, NO_EVENTS));
  checkpoint("before");

  cl_mem buffer = MAKE(clCreateBuffer, context, 0, size, NULL);
  OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS));
  OK(clEnqueueCopyBuffer(queue, small, buffer, 0, size - 8, 8, NO_EVENTS));
  memset(host, 0, size);
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS));
  state = 1;
  for (size_t i = 0; i < size / 8 - 1; i++) EQUAL(host[i], random_next(&state));
  SAME(&host[size / 8 - 1], "xxxxxxxx", 8);
  free(host);
  checkpoint("after");
  return 0;
}
