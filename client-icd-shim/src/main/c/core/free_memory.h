/* CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, the one answer about a device that only its worker knows. */
#ifndef CLPOOL_CORE_FREE_MEMORY_H
#define CLPOOL_CORE_FREE_MEMORY_H

#include "core/device.h"

/* In all, and in the largest block. */
typedef struct {
  size_t kib[2];
} free_memory;

/* For a fused device, the least of its members'. Lets go of the lock. */
cl_int free_memory_of(cl_device_id face, free_memory *answer);

#endif
