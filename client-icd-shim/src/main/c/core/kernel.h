/* Kernels exist only here: a name in each of a program's executables, and the arguments so far. */
#ifndef CLPOOL_CORE_KERNEL_H
#define CLPOOL_CORE_KERNEL_H

#include "core/program.h"
#include "core/queue.h"

struct _cl_kernel {
  object base;
  cl_program program;
  /* From the first executable that has the kernel. The others agree on its parameters. */
  Clpool__KernelInfo *info;
  argument *arguments;
  /* For each of the program's builds, its index in the executable, or -1. */
  long indices[];
};

extern const object_kind kernel_kind;

/* The first of the program's executables that can give kernels, or NULL. */
executable *program_first_runnable(cl_program program);

cl_int kernel_create(cl_program program, const char *name, size_t length, cl_kernel *created);
cl_int kernel_clone(cl_kernel original, cl_kernel *created);

/* The index is checked. Lets go of the lock if only the driver knows the size. */
cl_int kernel_set_argument(cl_kernel self, cl_uint index, size_t size, const void *value);

/* NULL if the kernel is not built for the device. */
kernel_facts *kernel_facts_on(cl_kernel self, cl_device_id device, executable **built);

/* The bytes that its __local arguments ask for. */
cl_ulong kernel_local_argument_bytes(cl_kernel self);

/* Checks that every argument is set, alive and usable on the device. */
cl_int kernel_check_arguments(cl_kernel self, cl_device_id device);

/* Whether a launch must be taken to change this argument. */
bool kernel_may_write(const Clpool__Parameter *parameter, cl_mem memory);

/* A launch command with a copy of the arguments, which are checked. NULL if memory ran out. */
command *kernel_new_launch(cl_kernel self, const enqueuing *call, const work_range *range);

#endif
