/* Which bytes of a buffer a part of a launch can use, by the formula that the worker found. */
#ifndef CLPOOL_FUSE_REACH_H
#define CLPOOL_FUSE_REACH_H

#include "objects/kernel.h"
#include "util/range_set.h"

/* Within a buffer of `size` bytes that is given for the parameter. Never empty, and all of the
 * buffer unless less is certain. `part` is a range whose part is set. */
range reach_of(const kernel_parameter *parameter, size_t size, const work_range *part,
               const argument *arguments, size_t argument_count);

#endif
