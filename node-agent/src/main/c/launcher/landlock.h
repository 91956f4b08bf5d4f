// Confines a worker's files, and on newer kernels also its ports and signals.
#ifndef CLPOOL_LAUNCHER_LANDLOCK_H_
#define CLPOOL_LAUNCHER_LANDLOCK_H_

#include "launcher/plan.h"

// The kernel's version of Landlock, or 0 if it has none.
int landlock_version(void);

// Whether Landlock confines files in a way that drivers can work with. Its version 1 forbids moving
// a file between directories.
static inline bool landlock_suffices(void) { return landlock_version() > 1; }

// Opens the plan's paths, so call it while they are still in reach. Returns -1 without Landlock.
int landlock_prepare(const struct plan *plan);

// Binds this process and all that it starts to what landlock_prepare returned.
void landlock_enforce(int ruleset);

#endif  // CLPOOL_LAUNCHER_LANDLOCK_H_
