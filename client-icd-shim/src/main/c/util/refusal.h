/* How a call says no: the specification's code for the program, the reason for CLPOOL_LOG=info. */
#ifndef CLPOOL_UTIL_REFUSAL_H
#define CLPOOL_UTIL_REFUSAL_H

#include "util/opencl.h"

void refusal_log(cl_int code, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Logs the reason under the current call's name, and yields the code. */
#define REFUSE(code, ...) (refusal_log((code), #code, __VA_ARGS__), (code))

#define OUT_OF_MEMORY() REFUSE(CL_OUT_OF_HOST_MEMORY, "this process is out of memory")

/* Returns from the caller unless the status is CL_SUCCESS. */
#define TRY(status)                        \
  do {                                     \
    cl_int tried = (status);               \
    if (tried != CL_SUCCESS) return tried; \
  } while (0)

#endif
