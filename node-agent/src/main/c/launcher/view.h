// Gives a worker a root directory of its own, which holds what its plan grants and nothing else.
#ifndef CLPOOL_LAUNCHER_VIEW_H_
#define CLPOOL_LAUNCHER_VIEW_H_

#include <stdbool.h>

#include "launcher/plan.h"

// Moves the caller, who needs the right to mount, into such a root. Paths keep their names, and
// what may only be read is mounted read-only. With `own_processes`, the caller is in a new PID
// namespace and /proc is made for it; without, /proc is the host's, and Landlock must guard it.
void view_enter(const struct plan *plan, bool own_processes);

#endif  // CLPOOL_LAUNCHER_VIEW_H_
