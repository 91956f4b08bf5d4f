/* The part of a lease that this process uses: plain logic, with no socket. */
#ifndef CLPOOL_NET_SHARE_H
#define CLPOOL_NET_SHARE_H

#include "clpool/control.pb-c.h"
#include "util/problem.h"

typedef struct {
  size_t index;
  size_t count;
} mpi_rank;

/* Whether every index of the lease points at something. */
bool share_check_lease(const Clpool__Lease *lease, problem *why);

/* This process's rank, from its launcher's variables. Rank 0 of 1 if no launcher started it. */
bool share_find_rank(mpi_rank *rank, problem *why);

/* Puts the devices in an order that does not depend on their load. */
void share_sort_devices(Clpool__Lease *lease);

/* Keeps the rank's run of the devices, or one device in turn if the ranks outnumber them. */
void share_keep(Clpool__Lease *lease, mpi_rank rank);

/* NULL if the lease has no node of this name. */
Clpool__LeasedNode *share_find_node(const Clpool__Lease *lease, const char *name);

/* NULL if the lease has no device with this slot. */
const Clpool__LeasedDevice *share_find_slot(const Clpool__Lease *lease, uint32_t slot);

/* Makes the lease name another job, which was opened on the same devices: its id, claim and slots.
 * False if one of them has become another device. */
bool share_succeed(Clpool__Lease *lease, const Clpool__Lease *newer, problem *why);

#endif
