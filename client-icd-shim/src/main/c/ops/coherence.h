/* Planning a command for its memory: starting the transfers that bring its stale bytes, and
 * recording what will be valid where. Commands are planned in an order that respects their
 * dependencies. */
#ifndef CLPOOL_OPS_COHERENCE_H
#define CLPOOL_OPS_COHERENCE_H

#include "graph/command.h"

/* Whether a command cannot be planned yet. It then has the edges to wait for, or has failed. */
bool coherence_holds_back(command *waiting);

/* Plans it on its lane's site. May add edges to it, or fail it. */
void coherence_plan(command *planned);

/* Orders a command after all that are planned to change these bytes anywhere. False if none is. */
bool coherence_follow_changes(command *follower, record *of, range bytes);

#endif
