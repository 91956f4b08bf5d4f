/* The commands between memory objects and the program's memory: reads, writes, maps and unmaps.
 * Each function gives NULL if memory ran out. `handle` is the object that the program named. */
#ifndef CLPOOL_OPS_TRANSFER_H
#define CLPOOL_OPS_TRANSFER_H

#include "graph/command.h"

command *transfer_new_read(lane *on, cl_mem handle, region source, host_box target);
command *transfer_new_write(lane *on, cl_mem handle, region target, host_box source);

/* A map is a read into the root's host memory, and an unmap a write from there. */
command *transfer_new_map(lane *on, cl_mem handle, region source);
command *transfer_new_unmap(lane *on, cl_mem handle, region target, bool writes);

/* A map that needs no bytes. */
command *transfer_new_blank_map(lane *on, cl_context context);

#endif
