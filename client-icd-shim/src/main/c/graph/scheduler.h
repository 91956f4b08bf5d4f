/* Decides when a command is ready. One goes out when all that it depends on is complete, or was
 * sent to the same worker; user events and waits across nodes are then one mechanism. Commands
 * complete in the order of their dependencies, each exactly once. */
#ifndef CLPOOL_GRAPH_SCHEDULER_H
#define CLPOOL_GRAPH_SCHEDULER_H

#include "graph/command.h"

/* Takes every command as far as it can go. */
void scheduler_run(void);

/* Starts a command of the shim's own and waits for it, without the lock. Takes over the reference,
 * which may be NULL, and gives its failure. */
cl_int scheduler_run_one(command *started);

/* Until it is complete. Lets go of the lock. */
void scheduler_wait(command *awaited);

/* For the backend's listener. */
void scheduler_take_outcome(order *sent, const outcome *how);

static inline command *command_of(order *sent) { return LIST_ITEM(sent, command, order); }

#endif
