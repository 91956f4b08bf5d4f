/* This process's lease, from the broker. */
#ifndef CLPOOL_NET_LEASE_H
#define CLPOOL_NET_LEASE_H

#include <stdbool.h>

#include "clpool/control.pb-c.h"

/* Joins the job that CLPOOL_JOB names, or else opens one, and holds it while the process lives. It
 * waits for the token, a broker and devices as long as CLPOOL_WAIT says. One thread at a time, and
 * until it succeeds. The lease is never freed, and its indices are checked. NULL if no broker is
 * set, or after one logged line that says what is wrong, unless the last call logged the same. */
const Clpool__Lease *lease_acquire(void);

/* In a child forked after that, before its first session: holds the job by a link of its own, or
 * opens one on the same devices if it is gone. One thread at a time. False after a logged error. */
bool lease_take_over(void);

/* Whether a broker says that the node's agent is gone, or that the job is. */
bool lease_has_lost(const Clpool__LeasedNode *node);

#endif
