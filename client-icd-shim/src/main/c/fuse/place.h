/* Which member of a fused device runs a launch that is not split, or takes a write. */
#ifndef CLPOOL_FUSE_PLACE_H
#define CLPOOL_FUSE_PLACE_H

#include "fuse/group.h"

/* Moves the queue to the member that is best for this kernel with its present arguments. */
void fuse_place_launch(cl_command_queue queue, cl_kernel kernel);

/* The same, but only if the kernel can run on no other member. */
void fuse_place_if_bound(cl_command_queue queue, cl_kernel kernel);

/* Moves a queue that only feeds other queues' kernels to where the target was last used. */
void fuse_place_write(cl_command_queue queue, cl_mem target);

#endif
