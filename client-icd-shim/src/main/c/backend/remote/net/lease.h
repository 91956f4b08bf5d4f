/* This process's lease, from the broker. One thread at a time, unless a function says otherwise. */
#ifndef CLPOOL_NET_LEASE_H
#define CLPOOL_NET_LEASE_H

#include "backend/remote/net/broker.h"

/* Joins the job that CLPOOL_JOB names, or else opens one, and holds it while the process lives. It
 * waits for the token, a broker and devices as long as CLPOOL_WAIT says. Call it
 * until it succeeds. The lease is never freed, and its indices are checked. NULL if no broker is
 * set, or after one logged line that says what is wrong, unless the last call logged the same. */
const Clpool__Lease *lease_acquire(void);

/* The lease as a broker last gave it; and there, a device of the first lease, or NULL. */
const Clpool__Lease *lease_newest(void);
const Clpool__LeasedDevice *lease_device(size_t index);

/* Asks for it again. A device that cannot be reached may then be given another place. */
broker_outcome lease_renew(const uint32_t *unreachable, problem *why);

/* The newest lease without its descriptions, for the caller to free. NULL if memory ran out. */
Clpool__Lease *lease_copy_rights(void);

/* In a child forked after that, before its first session: holds the job by a link of its own, or
 * opens one on the same devices if it is gone. */
bool lease_take_over(problem *why);

/* Whether a broker says that the node's agent is gone, or that the job is. Any thread may call. */
bool lease_has_lost(const Clpool__Lease *known, const char *node);

#endif
