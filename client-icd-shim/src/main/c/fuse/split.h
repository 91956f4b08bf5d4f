/* A launch on a fused device, as the rest of the shim sees it. */
#ifndef CLPOOL_FUSE_SPLIT_H
#define CLPOOL_FUSE_SPLIT_H

#include "graph/queue.h"
#include "ops/launch.h"

/* Before it is submitted: if it is safe to split, makes it a kind of command that decides when it
 * is ready. Lets go of the lock, to build what a split needs. */
void fuse_consider(cl_command_queue queue, launch *call, cl_kernel kernel);

#endif
