/* Commands on memory that the program names by pointers. Each function that makes one gives NULL if
 * memory ran out. */
#ifndef CLPOOL_OPS_POINTED_H
#define CLPOOL_OPS_POINTED_H

#include "graph/queue.h"
#include "objects/allocation.h"

/* Either side lies wholly in an allocation of the context, or in other memory of the program's. */
command *pointed_new_copy(cl_context context, lane *on, void *to, const void *from, size_t size);

/* A marker that frees these allocations when it is complete. */
command *pointed_new_free(cl_context context, lane *on, void *const *pointers, size_t count);

/* Frees it, and waits for the commands that still use it. Lets go of the lock. */
void pointed_free_and_wait(allocation *freed);

#endif
