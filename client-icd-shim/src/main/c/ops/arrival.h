/* The shim's own command that brings valid bytes from one holder to another: from this process,
 * from another device of the worker, or from another worker. */
#ifndef CLPOOL_OPS_ARRIVAL_H
#define CLPOOL_OPS_ARRIVAL_H

#include "graph/command.h"

/* Plans and starts one on a lane of the target's site. Not retained. NULL if memory ran out. */
command *arrival_start(lane *on, replica *source, replica *target, region part);

/* Adds an edge from each of a replica's listed accesses that touches the bytes. False if none does.
 */
bool follow_accesses(command *follower, list *accesses, range bytes, edge_kind kind);

/* Orders a command after all that brings these bytes to a replica or writes them there. */
void follow_contents(command *reader, replica *source, range bytes);

#endif
