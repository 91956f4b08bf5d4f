/* A failure that began on a worker or a link, shared by the commands that it made fail. Until the
 * program has been told of it, it marks the memory that it has left stale. */
#ifndef CLPOOL_GRAPH_FAULT_H
#define CLPOOL_GRAPH_FAULT_H

#include "objects/memory.h"

/* An object, to be retained and released. All of these allow NULL. */
typedef struct fault fault;

/* NULL if memory ran out. */
fault *fault_new(void);

/* Makes a retained reference name another fault. */
void fault_assign(fault **reference, fault *other);

/* The program has got an error that stands for it. */
void fault_note_told(fault *self);

void fault_mark(fault *self, cl_mem root);

/* What has left the root stale, unless the program knows. */
fault *fault_marking(cl_mem root);

#endif
