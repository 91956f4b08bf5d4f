/* How a command of any kind is planned. */
#ifndef CLPOOL_OPS_PLANNING_H
#define CLPOOL_OPS_PLANNING_H

#include "graph/command.h"

/* The two halves of planning. The first tells whether the command cannot be planned yet; it then
 * has the edges to wait for, or has failed. `host` is the program's side of a transfer, or NULL. */
bool plan_is_held_back(command *waiting, const host_box *host);
void plan_now(command *planned);

/* Both, for a command that has no such side. */
void plan_usually(command *self);

/* For a transfer that turns out to have no bytes to move: it only keeps its place among others. */
void plan_needless(command *self);

/* Does nothing but make its device have these bytes, if it is given accesses. */
command *marker_new(cl_context context, lane *on, size_t most_accesses);
bool marker_send(command *self);

#endif
