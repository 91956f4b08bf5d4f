// Lets a worker reach granted paths that lie under a directory, such as /root, which its user
// cannot enter.
#ifndef CLPOOL_LAUNCHER_REACH_H_
#define CLPOOL_LAUNCHER_REACH_H_

#include "launcher/identity.h"
#include "launcher/plan.h"

// Call as root. In a mount namespace of the worker's own, each such directory is covered by an
// empty one that shows only what was granted. Where that is not allowed, as in most containers,
// the paths stay open as descriptors, and the command and its environment are rewritten to name
// them as /proc/self/fd/N.
void reach_open(struct plan *plan, struct identity identity);

#endif  // CLPOOL_LAUNCHER_REACH_H_
