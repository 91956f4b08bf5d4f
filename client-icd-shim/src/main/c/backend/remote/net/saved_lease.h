/* The file CLPOOL_LEASE_FILE, by which a job's processes start while no broker answers. */
#ifndef CLPOOL_NET_SAVED_LEASE_H
#define CLPOOL_NET_SAVED_LEASE_H

#include "backend/remote/net/broker.h"

/* The job's lease as it was saved, or NULL with a note added to the problem. */
Clpool__Lease *saved_lease_read(problem *why);

/* Writes a whole lease into the file, if that has an older edition of it and may be written. */
void saved_lease_renew(const Clpool__Lease *lease);

#endif
