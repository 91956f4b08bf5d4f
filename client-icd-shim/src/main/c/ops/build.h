/* Building programs, and what only a device's compiler or driver can tell of them. All these let go
 * of the lock. */
#ifndef CLPOOL_OPS_BUILD_H
#define CLPOOL_OPS_BUILD_H

#include "objects/kernel.h"
#include "source/bundle.h"

/* One step, on some devices at once. */
typedef struct {
  build_step step;
  /* NULL is all of the program's devices. */
  const cl_device_id *devices;
  cl_uint device_count;
  const char *options;
  const embedded_header *headers;
  size_t header_count;
  const cl_program *inputs;
  cl_uint input_count;
  /* For STEP_LOAD, one for each of `devices`. */
  const unsigned char **binaries;
  const size_t *binary_sizes;
} build_order;

/* Everything is checked. Each build's status tells how it went. */
cl_int build_run_step(cl_program program, const build_order *order);

/* The same in two halves. The first takes all that it needs of the order and of the disk. If it
 * gives a job, even with a failure, the second must follow, and may do so on another thread. */
typedef struct build_job build_job;
cl_int build_begin(cl_program program, const build_order *order, build_job **begun);
cl_int build_conclude(build_job *begun);

/* Until no step is under way in the background. */
void build_await(cl_program program);

/* The bytes are the executable's. */
cl_int build_get_binary(cl_context context, executable *made, blob *binary);

/* Whether a value parameter takes this size. A yes is remembered for all kernels of that name. */
cl_int build_check_value_size(cl_kernel kernel, cl_uint index, size_t size);

/* Asks the driver about a kernel, and remembers the last few answers. */
cl_int build_ask_kernel(cl_context context, const kernel_facts *kernel,
                        const kernel_question *question, size_t answer[3]);

#endif
