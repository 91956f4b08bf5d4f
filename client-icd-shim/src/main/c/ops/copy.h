/* Copies and fills, on one device. Each function gives NULL if memory ran out. */
#ifndef CLPOOL_OPS_COPY_H
#define CLPOOL_OPS_COPY_H

#include "graph/command.h"

/* `from` and `to` are the objects that the program named. */
command *copy_new(lane *on, cl_mem from, region source, cl_mem to, region target);
command *fill_new(lane *on, cl_mem to, region target, const void *pattern, size_t pattern_size);

#endif
