/* The connection under a session: opening it, moving its bytes, and replacing it when it breaks. */
#ifndef CLPOOL_REMOTE_CONNECTION_H
#define CLPOOL_REMOTE_CONNECTION_H

#include "backend/remote/session.h"

/* Starts a session on a node of the lease, which it takes over. Lets go of the lock. */
dial_outcome connection_open(Clpool__Lease *lease, const Clpool__LeasedNode *node, problem *why);

/* Receives if asked to, and sends, as far as that goes without blocking and at times without the
 * lock. False if another thread is at it; that one sends all that was posted meanwhile. */
bool connection_serve(session *self, bool receives);

/* Posts an acknowledgement, if one is due that no frame has carried. */
void connection_acknowledge(session *self);

/* About once a second: pings a worker that owes an answer and is quiet, or reconnects. */
void connection_check_health(session *self, int64_t now_ns);

/* For the busy thread: starts a thread that resumes the session, or loses it. */
void connection_replace(session *self, int64_t broken_since_ns);

#endif
