// Keeps a device busy beside other programs, until standard input ends, and then checks that each
// work-item ran once for each launch and saw the whole launch's sizes.
//
//   sharer stream LOOPS     keeps three kernels in flight
//   sharer stepwise LOOPS   waits for each kernel
//   sharer detector LOOPS   the same, and then sleeps for 20 ms
//   sharer whole LOOPS      a stream of kernels that are one work-group, and cannot be sliced
//   sharer sweep MIB ROUNDS changes that much memory as often, and says how many seconds it took
//
// It says "ready" after its first kernel. For each line of input it says "tally N KERNELS RATE
// MS": how many ended since the last line, how many a second, and the 95th percentile of its waits.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/check.h"

enum { ITEMS = 1 << 15, GROUP = 32, DEPTH = 3, MAX_WAITS = 1 << 16, PAUSE_US = 20000 };
#define PIECE (32 * MIB)

static const char *source =
    "kernel void churn(global uint *counts, global uint *noise, uint loops) {\n"
    "  size_t item = get_group_id(0) * get_local_size(0) + get_local_id(0);\n"
    "  uint state = item;\n"
    "  for (uint i = 0; i < loops; i++) state = (state ^ state >> 9) * state + i;\n"
    "  noise[item] = state;\n"
    "  counts[item] += get_global_size(0);\n"
    "}\n"
    "kernel void bump(global uint *words) { words[get_global_id(0)] += get_global_id(0); }\n";

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static double waits[MAX_WAITS];
static size_t wait_count;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static cl_mem zeroed(size_t bytes) {
  cl_mem buffer = MAKE(clCreateBuffer, context, 0, bytes, NULL);
  OK(clEnqueueFillBuffer(queue, buffer, &(cl_uint){0}, sizeof(cl_uint), 0, bytes, NO_EVENTS));
  return buffer;
}

static int by_length(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

// Returns false at the end of the input. It answers between two kernels, so it gives their rate.
static bool answer_input(void) {
  static double since;
  static int tallies;
  char byte = 0;
  while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 1) {
    if (read(STDIN_FILENO, &byte, 1) != 1) return false;
    if (byte != '\n') continue;
    size_t kept = wait_count < MAX_WAITS ? wait_count : MAX_WAITS;
    qsort(waits, kept, sizeof *waits, by_length);
    double now = seconds();
    printf("tally %d %zu %g %g\n", ++tallies, wait_count, (double)wait_count / (now - since),
           waits[kept * 95 / 100] * 1000);
    since = now;
    wait_count = 0;
  }
  return true;
}

static void churn(const char *role, cl_uint loops) {
  bool whole = strcmp(role, "whole") == 0;
  size_t depth = whole || strcmp(role, "stream") == 0 ? DEPTH : 1;
  size_t items = whole ? GROUP : ITEMS;
  cl_mem counts = zeroed(ITEMS * sizeof(cl_uint));
  cl_kernel kernel = MAKE(clCreateKernel, program, "churn");
  SET_ARG(kernel, 0, cl_mem, counts);
  SET_ARG(kernel, 1, cl_mem, zeroed(ITEMS * sizeof(cl_uint)));
  SET_ARG(kernel, 2, cl_uint, loops * (cl_uint)(ITEMS / items));
  cl_event flying[DEPTH];
  size_t launches = 0;
  for (bool goes_on = true; goes_on;) {
    double start = seconds();
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &(size_t){GROUP}, 0, NULL,
                              &flying[launches++ % depth]));
    if (launches < depth) continue;
    OK(clWaitForEvents(1, &flying[launches % depth]));
    OK(clReleaseEvent(flying[launches % depth]));
    waits[wait_count++ % MAX_WAITS] = seconds() - start;
    if (launches == depth) puts("ready");
    goes_on = answer_input();
    if (strcmp(role, "detector") == 0) usleep(PAUSE_US);
  }
  static cl_uint counted[ITEMS];
  OK(clEnqueueReadBuffer(queue, counts, CL_TRUE, 0, sizeof counted, counted, NO_EVENTS));
  for (size_t i = 0; i < items; i++) EQUAL(counted[i], (cl_uint)(launches * items));
}

static void sweep(size_t bytes, cl_uint rounds) {
  static cl_uint words[PIECE / sizeof(cl_uint)];
  cl_mem pieces[256];
  size_t count = bytes / PIECE;
  CHECK(count <= COUNT(pieces));
  cl_kernel kernel = MAKE(clCreateKernel, program, "bump");
  double start = seconds();
  for (size_t i = 0; i < count; i++) pieces[i] = zeroed(PIECE);
  for (cl_uint round = 0; round < rounds; round++) {
    for (size_t i = 0; i < count; i++) {
      SET_ARG(kernel, 0, cl_mem, pieces[i]);
      OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT(words)}, &(size_t){256},
                                NO_EVENTS));
    }
    OK(clFinish(queue));
  }
  for (size_t i = 0; i < count; i++) {
    OK(clEnqueueReadBuffer(queue, pieces[i], CL_TRUE, 0, PIECE, words, NO_EVENTS));
    for (cl_uint word = 0; word < COUNT(words); word++) CHECK(words[word] == word * rounds);
  }
  printf("%g\n", seconds() - start);
}

int main(int count, char **arguments) {
  CHECK(count >= 3);
  setlinebuf(stdout);
  cl_uint devices = 0;
  cl_device_id device = all_devices(&devices)[0];
  context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
  queue = MAKE(clCreateCommandQueue, context, device, 0);
  program = build_source(context, source, "");
  cl_uint number = (cl_uint)strtoul(arguments[2], NULL, 10);
  if (strcmp(arguments[1], "sweep") == 0) {
    CHECK(count == 4);
    sweep(number * MIB, (cl_uint)strtoul(arguments[3], NULL, 10));
  } else {
    churn(arguments[1], number);
  }
}
