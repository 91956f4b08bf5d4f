/* usage: moving COMMAND...
 * Holds 1 GiB on a device, and rewrites 16 MiB of it about a hundred times a second. Meanwhile it
 * runs the command, which moves it, and notes its longest step. Then it checks every word. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "bare_stream.h"

enum { BUFFERS = 64, WORDS = 4 << 20, BYTES = WORDS * sizeof(cl_uint), MOVES = 5 };

static const char source[] =
    "kernel void add(global uint *a, uint n) { a[get_global_id(0)] += n; }";
static cl_uint steps;

static void add(const device *on, cl_mem buffer, cl_uint term) {
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &buffer));
  CHECK(clSetKernelArg(on->kernel, 1, sizeof term, &term));
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL,
                               NULL));
  CHECK(clFinish(on->queue));
}

/* Gives the longest step while the command runs, and in the few after it. */
static double work_beside(const device *on, cl_mem buffer, char **command) {
  pid_t child = 0;
  int status = 0;
  double longest = 0;
  if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) != 0) fail("cannot move");
  for (int more = 10; more > 0; more -= child == 0, steps++) {
    double start = now_seconds();
    add(on, buffer, 1);
    if (now_seconds() - start > longest) longest = now_seconds() - start;
    if (child != 0 && waitpid(child, &status, WNOHANG) == child) child = 0;
    usleep(8000);
  }
  if (status != 0) fail("the move failed");
  return longest;
}

/* A virtual machine's host may take free pages back, and then takes several times as long as the
 * stream to return them. This leaves some free that it has not yet taken. */
static void bring_back_pages(size_t size) {
  void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) fail("out of memory");
  (void)madvise(pages, size, MADV_HUGEPAGE);
  munmap(memset(pages, 1, size), size);
}

int main(int argc, char **argv) {
  if (argc < 2) fail("usage: moving COMMAND...");
  size_t count = 0;
  device *on = open_devices(1, source, "add", &count);
  cl_mem buffers[BUFFERS];
  for (cl_uint i = 0; i < BUFFERS; i++) add(on, buffers[i] = create_buffer(on, BYTES, NULL), i);
  char *sent = memset(allocate(BUFFERS, BYTES), 1, (size_t)BUFFERS * BYTES);
  char *received = memset(allocate(BUFFERS, BYTES), 2, (size_t)BUFFERS * BYTES);
  for (int i = 0; i <= MOVES; i++) {
    /* The next spare worker warms up meanwhile. */
    sleep(5);
    double bare = time_bare_stream(sent, received, (ssize_t)BUFFERS * BYTES);
    /* The first move takes pages as they come, and has the other node compile the kernel. */
    if (i > 0) bring_back_pages((size_t)2 * BUFFERS * BYTES);
    double pause = work_beside(on, buffers[0], argv + 1);
    printf(i == 0 ? "first-bare %f\nfirst-pause %f\n" : "bare %f\npause %f\n", bare, pause);
  }
  for (cl_uint i = 0; i < BUFFERS; i++) {
    cl_uint *words = (cl_uint *)(void *)received;
    CHECK(clEnqueueReadBuffer(on->queue, buffers[i], CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    for (size_t j = 0; j < WORDS; j++) {
      if (words[j] != (i == 0 ? steps : i)) fail("wrong bytes came back");
    }
  }
  close_devices(on, count);
  return 0;
}
