/* What fusing has learnt of one build of a program, and the kernels that merge a split launch. */
#ifndef CLPOOL_FUSE_STUDY_H
#define CLPOOL_FUSE_STUDY_H

#include "fuse/policy.h"
#include "objects/kernel.h"

/* Of a kernel on a fused device. It lasts as long as the executable. NULL if memory ran out. */
history *study_history(const kernel_facts *kernel, cl_device_id shown, cl_uint device_count);

/* Why all the program's launches must go to one member, or NULL. */
const char *study_binding(const executable *built);

/* These serve each member of the fused device, unless that is done, and let go of the lock. See
 * verdict_learn. */
void study_kernel(cl_kernel kernel, cl_device_id member, bool prepares);
void fuse_build_tools(cl_context context, cl_device_id shown);

/* The kernels that compare and merge the parts of a split launch, or NULL. */
executable *fuse_tools_on(cl_context context, cl_device_id member);

#endif
