// Holds a worker to its tenant's share of the node's memory and processes.
#ifndef CLPOOL_LAUNCHER_BOUNDS_H_
#define CLPOOL_LAUNCHER_BOUNDS_H_

#include "launcher/plan.h"

// Binds this process and all that it starts. Call it before the process gets a view.
void bounds_enforce(const struct plan *plan);

#endif  // CLPOOL_LAUNCHER_BOUNDS_H_
