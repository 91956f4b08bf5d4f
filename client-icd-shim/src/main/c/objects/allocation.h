/* Memory that the program knows by its address: shared virtual memory, and Intel's unified shared
 * memory. Each allocation is a root buffer whose handle the program never sees. */
#ifndef CLPOOL_OBJECTS_ALLOCATION_H
#define CLPOOL_OBJECTS_ALLOCATION_H

#include "objects/memory.h"

/* Bits, so that several make a set. */
typedef enum {
  ALLOCATION_COARSE = 1,
  ALLOCATION_FINE = 2,
  ALLOCATION_HOST = 4,
  ALLOCATION_DEVICE = 8,
  ALLOCATION_SHARED = 16,

  ALLOCATIONS_SVM = ALLOCATION_COARSE | ALLOCATION_FINE,
  ALLOCATIONS_USM = ALLOCATION_HOST | ALLOCATION_DEVICE | ALLOCATION_SHARED,
  /* The program reads and writes these without a call. */
  ALLOCATIONS_FOLLOWED = ALLOCATION_FINE | ALLOCATION_HOST | ALLOCATION_SHARED,
} allocation_kind;

typedef struct {
  allocation_kind kind;
  size_t size;
  cl_uint alignment;
  /* The device or sub-device that the program named, or NULL. An allocation retains it. */
  cl_device_id device;
  /* A cl_svm_mem_flags, or a cl_mem_alloc_flags_intel. */
  cl_bitfield flags;
} allocation_wish;

typedef struct allocation {
  attachment base;
  allocation_wish is;
  /* Its pages here end with the root. */
  cl_mem root;
  uintptr_t address;
  /* The device whose driver picked the address, or NULL. Only the buffer of this id has that. */
  cl_device_id anchor;
  uint64_t anchored_id;
  /* The last search of kernel_pointers.c that found it. */
  uint64_t search;
} allocation;

/* Makes it one that can be found, until it is freed. False if memory ran out. */
bool allocation_enter(allocation *self);

/* Ends the program's reference. Commands that use it keep it. */
void allocation_free(allocation *self);

/* The context's allocation that holds this byte, or NULL. */
allocation *allocation_at(cl_context context, const void *pointer);

/* The same for a kernel's pointer, which may lie just past the end. */
allocation *allocation_near(cl_context context, const void *pointer);

/* The context of the allocation that holds this byte, or NULL. */
cl_context allocation_owner(const void *pointer);

/* Those of all contexts. The list lasts until one enters or is freed. */
allocation *const *allocations_all(size_t *count);

bool allocations_are_anchored_to(cl_device_id device);

static inline size_t allocation_offset(const allocation *self, const void *pointer) {
  return (uintptr_t)pointer - self->address;
}

/* Whether kernels of this device find it at its address. */
static inline bool allocation_is_addressed_on(const allocation *self, cl_device_id device) {
  return self->anchor ? self->anchor == device : device->facts->addressing == ADDRESSING_BY_SHIM;
}

/* Refuses device memory of any context with this code, as the program cannot touch its pages. */
cl_int check_not_device_memory(const void *pointer, cl_int code);

/* Refuses a device, or a context, that has no pointers. */
cl_int device_check_pointers(cl_device_id device);
cl_int context_check_pointers(cl_context context);

#endif
