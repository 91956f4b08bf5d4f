// The one range that the chosen cases launch, so that a driver compiles few shapes.
#pragma once

#include "behaviour/harness.h"

enum { ITEMS = 4096, GROUP = 64, WORD_BYTES = ITEMS * sizeof(cl_uint) };

static inline void launch_on(cl_command_queue on, cl_kernel kernel, cl_mem first, cl_uint waits,
                             const cl_event *events, cl_event *event) {
  SET_ARG(kernel, 0, cl_mem, first);
  OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, waits, events,
                            event));
}

// Gives what the first argument holds afterwards.
static inline cl_uint *launch(cl_kernel kernel, cl_mem first) {
  launch_on(queue, kernel, first, NO_EVENTS);
  return (cl_uint *)contents(first);
}

static inline void check_counting(const cl_uint *words, cl_uint factor) {
  for (cl_uint i = 0; i < ITEMS; i++) EQUAL(words[i], i * factor);
}

// PoCL 3.1 has program-scope variables only as OpenCL C 2.0, which later versions refuse.
static inline const char *variables_language(void) {
  bool are_reported = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) > 0;
  return are_reported ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
}
