/* What the examples need. Every function here ends the program with a message if it fails. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <CL/cl.h>
#include <stddef.h>

/* One device, ready to run one kernel. */
typedef struct {
  char name[256];
  cl_context context;
  cl_command_queue queue;
  cl_kernel kernel;
} device;

/* Builds the kernel for every device of every platform, or for the first `wanted` if not zero. */
device *open_devices(size_t wanted, const char *source, const char *kernel_name, size_t *count);
void close_devices(device *devices, size_t count);

/* With `contents` the buffer is a read-only copy of them, and without it is for results. */
cl_mem create_buffer(const device *on, size_t bytes, void *contents);

/* Waits for all that the device was given. */
void finish(const device *on);

#define CHECK(call) check(call, #call)
void check(cl_int status, const char *what);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

void *allocate(size_t count, size_t size);
/* Parses the value of a command-line option. */
size_t number(const char *option, const char *text, size_t least, size_t most);
double now_seconds(void);

#endif
