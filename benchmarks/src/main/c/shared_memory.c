/* The bytes that cross this process's TCP connections while a kernel works on a small part of a
 * large shared allocation. The operating system counts them. */
#include <CL/cl_ext.h>
#include <dirent.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common.h"

enum { MIB = 1 << 20, WORDS = 256 * MIB / 4, TOUCHED = MIB / 4, STEPS = 9 };

static const char SOURCE[] = "kernel void add(global uint *words) { words[get_global_id(0)]++; }";

static double moved_mib(void) {
  DIR *open = opendir("/proc/self/fd");
  if (!open) fail("cannot list this process's descriptors");
  double bytes = 0;
  for (const struct dirent *entry; (entry = readdir(open));) {
    struct tcp_info info = {0};
    socklen_t size = sizeof info;
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
      bytes += (double)(info.tcpi_bytes_acked + info.tcpi_bytes_received);
    }
  }
  closedir(open);
  return bytes / MIB;
}

static void step(const device *on, cl_uint *words, size_t first, bool host_writes) {
  const size_t count = TOUCHED;
  for (size_t i = first; host_writes && i < first + count; i++) words[i] = 7;
  cl_uint before = words[first];
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, &first, &count, NULL, 0, NULL, NULL));
  finish(on);
  for (size_t i = first; i < first + count; i++) {
    if (words[i] != before + 1) fail("word %zu is %u, not %u", i, words[i], before + 1);
  }
}

static void measure(const device *on, cl_uint *words, const char *name, bool host_writes) {
  for (size_t i = 0; i < STEPS; i++) {
    double before = moved_mib();
    double start = now_seconds();
    step(on, words, (1 + i * 27) * TOUCHED, host_writes);
    printf("%s-seconds %f\n", name, now_seconds() - start);
    printf("%s-moved %f\n", name, moved_mib() - before);
  }
}

static void time_copies(const cl_uint *words) {
  cl_uint *copy = allocate(WORDS, sizeof *copy);
  for (int i = 0; i < 3; i++) {
    double start = now_seconds();
    memcpy(copy, words, WORDS * sizeof *copy);
    printf("copy %f\n", now_seconds() - start);
    if (memcmp(copy, words, WORDS * sizeof *copy) != 0) fail("the copy differs");
  }
  free(copy);
}

static void *find(cl_platform_id platform, const char *name) {
  void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function) fail("the platform has no %s", name);
  return function;
}

#define USM(name) ((name##_fn)find(platform, #name))

int main(void) {
  size_t count = 0;
  device *on = open_devices(1, SOURCE, "add", &count);
  cl_platform_id platform = NULL;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  cl_int status = CL_SUCCESS;
  cl_uint *words =
      USM(clSharedMemAllocINTEL)(on->context, NULL, NULL, WORDS * sizeof *words, 0, &status);
  CHECK(status);
  memset(words, 1, WORDS * sizeof *words);
  CHECK(USM(clSetKernelArgMemPointerINTEL)(on->kernel, 0, words));
  step(on, words, 0, false);

  printf("changed %d\n", TOUCHED * 4 / MIB);
  measure(on, words, "kernel", false);
  measure(on, words, "both", true);
  time_copies(words);
  CHECK(USM(clMemFreeINTEL)(on->context, words));
  close_devices(on, count);
  return 0;
}
