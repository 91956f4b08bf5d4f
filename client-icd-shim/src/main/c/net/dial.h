/* Reaches this process's worker on a node: all of handshake.proto, up to the Hello. */
#ifndef CLPOOL_NET_DIAL_H
#define CLPOOL_NET_DIAL_H

#include "clpool/control.pb-c.h"
#include "net/stream.h"

enum { SESSION_ID_SIZE = 16, DIGEST_SIZE = 32 };

typedef enum {
  DIAL_CONNECTED,
  /* Nothing answered, or the link broke: another try may work. */
  DIAL_SILENT,
  /* The host is there and nothing listens on the port. */
  DIAL_CLOSED,
  /* The agent said no, or could not prove itself: another try will not help. */
  DIAL_REFUSED,
} dial_outcome;

typedef struct {
  stream *stream;
  uint8_t session_id[SESSION_ID_SIZE];
  uint8_t worker_fingerprint[DIGEST_SIZE];
  /* Hello.secret; its size is zero without TLS. */
  uint8_t secret[DIGEST_SIZE];
  size_t secret_size;
  /* Unless connected: what failed, where, and what to do about it. Not yet logged. */
  char problem[512];
} dialed;

/* Starts a session, or resumes the one named, over the transport that the settings choose. Blocks
 * until a deadline on os_now_ns at most; a host that does not answer at all is given up after 3 s,
 * one that takes the connection and says nothing after 10 s, while an agent that has answered may
 * take until the deadline to start a worker. */
dial_outcome dial_node(const Clpool__LeasedNode *node, const uint8_t *resume_session_id,
                       int64_t deadline_ns, dialed *result);

#endif
