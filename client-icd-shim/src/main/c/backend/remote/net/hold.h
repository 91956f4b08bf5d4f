/* The connection by which this process holds its job, through restarts of the broker and forks. Any
 * thread may call. */
#ifndef CLPOOL_NET_HOLD_H
#define CLPOOL_NET_HOLD_H

#include "backend/remote/net/broker.h"

/* Takes over the link, which is NULL if no broker answered, and starts a thread that replaces it
 * whenever it ends. The token and the lease must last. */
void hold_start(const token *credential, const Clpool__Lease *lease, stream *link);

/* Asks a broker for the lease's job again. */
broker_outcome hold_reclaim(const token *credential, const Clpool__Lease *lease,
                            broker_grant *grant, problem *why);

/* Tells the broker that the link's end will be no accident. */
void hold_announce_departure(stream *link);
void hold_announce_exit(void);

/* A child that is an heir keeps the link open, and with it the job. It gets no thread until
 * hold_start, as much that a child may want to do needs it to have only one. The last of these
 * returns the descriptor that the child must keep, or NULL. */
void hold_before_fork(bool child_is_heir);
void hold_after_fork_in_parent(void);
const descriptor *hold_after_fork_in_child(bool is_heir);

/* Whether this is an heir that has not called hold_start yet. */
bool hold_is_inherited(void);

#endif
