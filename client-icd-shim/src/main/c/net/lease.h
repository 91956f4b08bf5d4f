/* This process's lease, from the broker. */
#ifndef CLPOOL_NET_LEASE_H
#define CLPOOL_NET_LEASE_H

#include "clpool/control.pb-c.h"

/* Joins the job that CLPOOL_JOB names, or else opens one, and holds it while the process lives,
 * through restarts of the broker. Called once. The lease is never freed, and its indices are
 * checked. NULL if no broker is set, or after one logged line that says what is wrong. */
const Clpool__Lease *lease_acquire(void);

/* In a forked child: closes the child's copy of the broker's socket. Async-signal-safe. */
void lease_forget_after_fork(void);

#endif
