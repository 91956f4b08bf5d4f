/* Maps and unmaps of large ranges of buffers that move only the blocks that differ. The record
 * keeps the digests of the blocks as they were last mapped or unmapped. Where a kernel may have
 * changed them since, the worker is asked for its own. */
#ifndef CLPOOL_OPS_SPARSE_H
#define CLPOOL_OPS_SPARSE_H

#include "ops/read.h"

/* Whether the command's range is of that kind. */
bool sparse_suits(const command *self, const region *part);

/* Both plan a command that suits, and that nothing holds back. */
void sparse_plan_map(crossing *map);
void sparse_plan_unmap(command *unmap, const host_box *source);

/* Whether sparse_plan_map has had the map before, so that it must have it again. */
bool sparse_has_begun(const command *map);

#endif
