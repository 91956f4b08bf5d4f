/* Reading a region into this process's memory, from wherever its bytes are. */
#ifndef CLPOOL_OPS_READ_H
#define CLPOOL_OPS_READ_H

#include "ops/crossing.h"

/* For the kinds of read. `handle` is what the program named. NULL if memory ran out. */
command *read_new(const command_kind *kind, lane *on, cl_mem handle, region source,
                  host_box target);

/* Once nothing else holds it back. */
void read_plan(command *read);

#endif
