/* On a slow link: a large write and read beside a bare TCP stream, and how long a small read on
 * another queue takes meanwhile. Everything goes over loopback, which the caller has slowed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bare_stream.h"

enum { BYTES = 128 << 20, ROUNDS = 3 };

static char *sent;
static char *received;

static void start_transfer(const device *on, cl_mem large, int reads) {
  if (reads) {
    CHECK(clEnqueueReadBuffer(on->queue, large, CL_FALSE, 0, BYTES, received, 0, NULL, NULL));
  } else {
    CHECK(clEnqueueWriteBuffer(on->queue, large, CL_FALSE, 0, BYTES, sent, 0, NULL, NULL));
  }
  CHECK(clFlush(on->queue));
}

int main(void) {
  size_t count = 0;
  device *on = open_devices(1, "kernel void none(void) {}", "none", &count);
  cl_device_id id = NULL;
  cl_int status = CL_SUCCESS;
  CHECK(clGetContextInfo(on->context, CL_CONTEXT_DEVICES, sizeof id, &id, NULL));
  cl_command_queue other = clCreateCommandQueue(on->context, id, 0, &status);
  CHECK(status);
  sent = allocate(BYTES, 1);
  received = memset(allocate(BYTES, 1), 1, BYTES);
  for (size_t i = 0; i < BYTES; i++) sent[i] = (char)(i * 2654435761U >> 13);
  cl_mem large = create_buffer(on, BYTES, NULL);
  cl_mem small = create_buffer(on, sizeof(cl_uint), NULL);

  for (int round = 0; round < ROUNDS; round++) {
    printf("bare %f\n", BYTES / time_bare_stream(sent, received, BYTES));
    memset(received, 0, BYTES);
    for (int reads = 0; reads < 2; reads++) {
      double start = now_seconds();
      start_transfer(on, large, reads);
      usleep(200000);
      cl_uint word = 0;
      double asked = now_seconds();
      CHECK(clEnqueueReadBuffer(other, small, CL_TRUE, 0, sizeof word, &word, 0, NULL, NULL));
      double answered = now_seconds();
      CHECK(clFinish(on->queue));
      const char *name = reads ? "read" : "write";
      printf("%s %f\n%s-aside %f\n", name, BYTES / (now_seconds() - start), name, answered - asked);
    }
    if (memcmp(sent, received, BYTES) != 0) fail("wrong bytes came back");
  }
  close_devices(on, count);
  return 0;
}
