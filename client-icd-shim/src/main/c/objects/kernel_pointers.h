/* Which allocations a kernel may reach: through its arguments, and through pointers that it finds
 * in memory, as far as clSetKernelExecInfo has told. */
#ifndef CLPOOL_OBJECTS_KERNEL_POINTERS_H
#define CLPOOL_OBJECTS_KERNEL_POINTERS_H

#include "objects/allocation.h"
#include "objects/kernel.h"

/* Each extension has its own list. */
typedef enum { POINTERS_SVM, POINTERS_USM, POINTER_LISTS } pointer_list;

/* Replaces the list. */
cl_int kernel_list_pointers(cl_kernel self, pointer_list which, const void *pointers, size_t count);

/* Whether it may reach every allocation of a kind. */
cl_int kernel_set_indirect(cl_kernel self, allocation_kind kind, bool reaches);

/* Gives a clone what the two above have set. */
cl_int kernel_copy_pointers(cl_kernel original, cl_kernel clone);

/* The kinds of which a launch may reach every allocation, and those of them that it asked for. */
typedef struct {
  unsigned all;
  unsigned declared;
} indirect_kinds;

typedef struct {
  /* Each once. The list lasts until the next search, and is NULL if memory ran out. */
  allocation **all;
  size_t count;
  /* So many come first, which its arguments and lists name. */
  size_t named_count;
  /* A launch would have a pointer, though perhaps into no allocation. */
  bool uses_pointers;
  indirect_kinds indirect;
} reached_allocations;

/* For a launch on this device, now. */
reached_allocations kernel_find_reached(cl_kernel self, cl_device_id device);

/* The two halves of that, for a launch that runs later: what its arguments and lists name, and what
 * there is of its indirect kinds by then. */
reached_allocations kernel_find_named(cl_kernel self, cl_device_id device);
reached_allocations context_find_reached(cl_context self, cl_device_id device,
                                         indirect_kinds kinds);

/* Checks that all of them have their address on the device. */
cl_int reached_check(reached_allocations found, cl_device_id device);

#endif
