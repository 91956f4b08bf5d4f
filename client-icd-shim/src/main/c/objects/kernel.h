/* Kernels exist only here: a name in each of a program's executables, and the arguments so far. */
#ifndef CLPOOL_OBJECTS_KERNEL_H
#define CLPOOL_OBJECTS_KERNEL_H

#include "objects/memory.h"
#include "objects/program.h"

/* Which fields count follows from the parameter's kind. */
typedef struct {
  bool is_set;
  /* A cl_mem or cl_sampler, or NULL. A launch retains it; a kernel only keeps its serial. */
  object *object;
  uint64_t serial;
  /* Of the value, or of the local memory. A buffer parameter's value is a pointer. */
  size_t size;
  uint8_t *value;
} argument;

struct _cl_kernel {
  object base;
  cl_program program;
  /* From the first executable that has the kernel. The others agree on its parameters. */
  kernel_info *info;
  argument *arguments;
  /* For each of the program's builds, or NULL. */
  kernel_facts *in_builds[];
};

extern const object_kind kernel_kind;

cl_int kernel_create(cl_program program, const char *name, size_t length, cl_kernel *created);
cl_int kernel_clone(cl_kernel original, cl_kernel *created);

/* The index is checked, and so is a value's size. */
cl_int kernel_set_argument(cl_kernel self, cl_uint index, size_t size, const void *value);

/* The index is checked. */
cl_int kernel_set_pointer(cl_kernel self, cl_uint index, const void *pointer);

/* NULL if the kernel is not built for the device. */
kernel_facts *kernel_facts_on(cl_kernel self, cl_device_id device);

/* The bytes that its __local arguments ask for. */
cl_ulong kernel_local_argument_bytes(cl_kernel self);

/* Checks that every argument is set, alive and usable on the device. */
cl_int kernel_check_arguments(cl_kernel self, cl_device_id device);

/* Whether a launch must be taken to change this argument. */
bool kernel_may_write(const kernel_parameter *parameter, cl_mem memory);

/* Whether only the object's flags keep it from doing so, which drivers do not enforce. */
bool kernel_may_defy(const kernel_parameter *parameter, cl_mem memory);

#endif
