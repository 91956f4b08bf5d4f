/* Looks a host up without waiting past a deadline, which getaddrinfo alone cannot do. */
#ifndef CLPOOL_NET_RESOLVE_H
#define CLPOOL_NET_RESOLVE_H

#include <netdb.h>

#include "settings/address.h"
#include "util/problem.h"

/* The caller frees the list with freeaddrinfo. */
struct addrinfo *resolve_host(const address *target, int64_t deadline_ns, problem *why);

#endif
