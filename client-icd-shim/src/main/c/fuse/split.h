/* A launch on a fused device, as the rest of the shim sees it. */
#ifndef CLPOOL_FUSE_SPLIT_H
#define CLPOOL_FUSE_SPLIT_H

#include "core/kernel.h"

/* Before it is submitted: if it is safe to split, gives the command a hook that decides when the
 * command is ready. Lets go of the lock, to build what a split needs. */
void fuse_consider(command *launched, cl_kernel kernel);

#endif
