/* Spreads an out-of-order queue over a few lanes, so that independent commands overlap. */
#ifndef CLPOOL_GRAPH_OVERLAP_H
#define CLPOOL_GRAPH_OVERLAP_H

#include "graph/queue.h"

/* Gives a command that is about to be appended to its queue the lane that suits it. */
void overlap_choose_lane(command *added, cl_command_type type, const cl_event *wait_list,
                         cl_uint wait_count);

#endif
