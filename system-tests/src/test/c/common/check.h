// Assertions, and the few shorthands that all the test programs share.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/opencl.h"

// Ends the program with status 1, unless on_failure is set and leaves by itself.
_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
extern _Thread_local void (*on_failure)(void);

void check_equal(const char *file, int line, const char *what, long long actual, long long wanted);
void check_same(const char *file, int line, const void *actual, const void *wanted, size_t size);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
#define EQUAL(actual, wanted) \
  check_equal(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(wanted))
#define SAME(actual, wanted, size) check_same(__FILE__, __LINE__, actual, wanted, size)
#define OK(call) check_equal(__FILE__, __LINE__, #call, call, CL_SUCCESS)

// For calls that give an object and take a status pointer last, which these two supply.
#define MAKE(function, ...)                                          \
  ({                                                                 \
    cl_int status_ = 1;                                              \
    __auto_type made_ = function(__VA_ARGS__, &status_);             \
    check_equal(__FILE__, __LINE__, #function, status_, CL_SUCCESS); \
    made_;                                                           \
  })
#define REFUSED(code, function, ...)                           \
  do {                                                         \
    cl_int status_ = 1;                                        \
    void *made_ = function(__VA_ARGS__, &status_);             \
    check_equal(__FILE__, __LINE__, #function, status_, code); \
    CHECK(made_ == NULL);                                      \
  } while (0)

// The answer of a clGet*Info call, which must have exactly this type's size.
#define INFO(type, function, ...)                                                      \
  ({                                                                                   \
    type value_;                                                                       \
    size_t size_ = 0;                                                                  \
    OK(function(__VA_ARGS__, sizeof(type), &value_, &size_));                          \
    check_equal(__FILE__, __LINE__, "the size of " #__VA_ARGS__, size_, sizeof(type)); \
    value_;                                                                            \
  })

#define SET_ARG(kernel, index, type, value) \
  OK(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))
#define NO_EVENTS 0, NULL, NULL
#define XYZ(x, y, z) ((const size_t[]){x, y, z})

// All devices of the first platform, in an array that is never freed.
cl_device_id *all_devices(cl_uint *count);
// Builds for all of the context's devices, and prints the log on failure.
cl_program build_source(cl_context context, const char *source, const char *options);
// Prints "checkpoint NAME" and waits for a line on standard input, so that the caller can measure.
void checkpoint(const char *name);
