// Confines a worker's system calls with seccomp: no network, and no hold on other processes.
#ifndef CLPOOL_LAUNCHER_FILTER_H_
#define CLPOOL_LAUNCHER_FILTER_H_

#include <stdbool.h>

#include "launcher/plan.h"

bool filter_is_available(void);

// Fails if the plan names a system call that does not exist.
void filter_check(const struct plan *plan);

// Binds this process and all that it starts. Does nothing where the kernel has no seccomp.
void filter_enforce(const struct plan *plan);

#endif  // CLPOOL_LAUNCHER_FILTER_H_
