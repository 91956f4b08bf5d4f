// Which user a worker runs as.
#ifndef CLPOOL_LAUNCHER_IDENTITY_H_
#define CLPOOL_LAUNCHER_IDENTITY_H_

#include <stdbool.h>
#include <sys/types.h>

#include "launcher/plan.h"

struct identity {
  uid_t uid;
  gid_t gid;
  // Whether that is another user than the launcher's. Only root can change, and not in a user
  // namespace that maps no other user.
  bool changes;
};

struct identity identity_choose(const struct plan *plan);

// Becomes that user, in the groups of the plan's device nodes, and gives up every capability for
// good.
void identity_assume(struct identity identity, const struct plan *plan);

#endif  // CLPOOL_LAUNCHER_IDENTITY_H_
