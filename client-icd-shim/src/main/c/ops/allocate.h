/* Making an allocation, with one address here and on its devices. */
#ifndef CLPOOL_OPS_ALLOCATE_H
#define CLPOOL_OPS_ALLOCATE_H

#include "objects/allocation.h"

/* The wish is checked. Lets go of the lock. */
cl_int allocate(cl_context context, allocation_wish wish, void **pointer);

#endif
