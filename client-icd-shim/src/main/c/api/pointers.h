/* What the calls of shared virtual memory and of unified shared memory have in common. */
#ifndef CLPOOL_API_POINTERS_H
#define CLPOOL_API_POINTERS_H

#include "api/memory.h"
#include "objects/allocation.h"

/* Checks the size and the alignment, and allocates. The rest is checked. Lets go of the lock. */
cl_int check_and_allocate(cl_context context, allocation_wish wish, void **pointer);

/* The allocation of one of these kinds that starts there. */
cl_int find_start(cl_context context, const void *pointer, unsigned kinds, allocation **found);

/* Checks that the bytes lie in one allocation, whose root is then the region's memory. */
cl_int find_region(cl_context context, const void *pointer, size_t size, region *found);

/* Checks the queue, its device and the wait list. */
cl_int check_pointer_command(const enqueuing *call);

/* These check all. A size of zero, or no `sizes`, migrates a whole allocation. */
cl_int enqueue_pointer_copy(enqueuing call, void *to, const void *from, size_t size);
cl_int enqueue_pointer_fill(enqueuing call, void *to, const void *pattern, size_t pattern_size,
                            size_t size);
cl_int enqueue_pointer_migration(enqueuing call, cl_uint count, const void *const *pointers,
                                 const size_t *sizes, cl_mem_migration_flags flags);

#endif
