/* What a worker can prove of a kernel from its text. It matters only where devices share the work,
 * so it is asked for only then, once for each executable, and kept in the kernel's info. */
#ifndef CLPOOL_OPS_VERDICT_H
#define CLPOOL_OPS_VERDICT_H

#include "objects/kernel.h"

/* Asks each of the context's devices that `is_wanted` picks, all at once, unless it has answered.
 * With `prepares`, each also gets ready to run parts of launches. A device that fails is left as it
 * was. Lets go of the lock. */
void verdict_learn(cl_kernel kernel, bool (*is_wanted)(cl_context, cl_device_id, cl_device_id),
                   cl_device_id given, bool prepares);

/* Before a launch whose arguments are checked: if another device has a buffer that the kernel takes
 * as `const`, learns whether that copy can stay valid. Returns whether it let go of the lock. */
bool verdict_learn_if_shared(cl_kernel kernel, cl_device_id device);

#endif
