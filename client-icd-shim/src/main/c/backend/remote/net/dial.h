/* Reaches this process's worker on a node: all of handshake.proto, up to the Hello. */
#ifndef CLPOOL_NET_DIAL_H
#define CLPOOL_NET_DIAL_H

#include "backend/remote/net/admission.h"

/* Starts a session, or resumes the one named, over the transport that the settings choose. Blocks
 * until a deadline on os_now_ns at most; a host that does not answer at all is given up after 3 s,
 * one that takes the connection and says nothing after 10 s, while an agent that has answered may
 * take until the deadline to start a worker. */
dial_outcome dial_node(const Clpool__LeasedNode *node, const uint8_t *resume_session_id,
                       int64_t deadline_ns, dialed *result);

#endif
