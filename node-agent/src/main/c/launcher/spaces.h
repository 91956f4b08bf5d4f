// The namespaces that a worker's view of the files needs, made by its keeper.
#ifndef CLPOOL_LAUNCHER_SPACES_H_
#define CLPOOL_LAUNCHER_SPACES_H_

#include <sys/types.h>

#include "launcher/identity.h"

// Gains the right to mount, in a new user namespace if need be. Every id keeps its number.
void spaces_gain_rights(struct identity identity);

// Whether that took a new user namespace.
bool spaces_has_own_users(void);

// Hides the host's connections, which /proc/self/net lists, and its abstract Unix sockets. Sockets
// that are handed over work as before. Does nothing on a host that forbids network namespaces.
void spaces_leave_network(void);

// Puts the caller's later children into a new PID namespace, whose first process it starts and
// returns. That one ends, and takes the others along, when the pipe's writing end is closed.
pid_t spaces_separate_processes(const int lifeline[2]);

#endif  // CLPOOL_LAUNCHER_SPACES_H_
