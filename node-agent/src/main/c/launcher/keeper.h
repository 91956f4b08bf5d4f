// The keeper: a worker's parent, which stays outside the sandbox and sees to it that nothing of
// the worker outlives the supervisor's interest in it.
#ifndef CLPOOL_LAUNCHER_KEEPER_H_
#define CLPOOL_LAUNCHER_KEEPER_H_

#include "launcher/plan.h"

// The worker's socket to the supervisor.
enum { LINK_DESCRIPTOR = 3 };

// Runs the plan's command in its sandbox, and sends its process id on the link before the command
// can. It kills the command when the link is closed, however the supervisor ends, or on SIGTERM.
// Returns the exit status, or 128 plus the signal, once the command, all that it started and its
// scratch directory are gone.
int keeper_run(struct plan *plan);

// Tries whether this host can give such a worker a view, and says on standard error why not. The
// caller is left in a keeper's namespaces, or ends with the status of a failed launch.
void keeper_try_view(const struct plan *plan);

#endif  // CLPOOL_LAUNCHER_KEEPER_H_
