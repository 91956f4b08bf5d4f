/* Where a command waits for its device: while that has no site, while its link is being resumed,
 * and while a move has paused the process. Nothing of such a command has left the shim. */
#ifndef CLPOOL_GRAPH_GATE_H
#define CLPOOL_GRAPH_GATE_H

#include "graph/command.h"

/* Whether the command may be planned now. If not, it has failed or is kept. A device without a site
 * is given one by a thread, which then calls `run`. */
bool gate_admits(command *ready, void (*run)(void));

bool gate_keeps_any(void);

/* Reconsiders all that are kept. */
void gate_open(void);

#endif
