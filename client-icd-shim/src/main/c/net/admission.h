/* The handshake with an agent, on a stream that is already connected. */
#ifndef CLPOOL_NET_ADMISSION_H
#define CLPOOL_NET_ADMISSION_H

#include "net/dial.h"
#include "util/problem.h"

typedef struct {
  const Clpool__LeasedNode *node;
  /* NULL for a new session. */
  const uint8_t *resume_session_id;
  /* Whether a session without TLS is refused. */
  bool needs_tls;
  /* Whether only the pool's own servers can listen where the stream leads. If so, an agent that
   * gives the right name gets the key itself, and OpenSSL is not loaded. */
  bool trusted;
  int64_t greeting_deadline_ns;
  int64_t deadline_ns;
} admission_request;

/* Fills in the result, but for its stream and problem. *identified says whether the agent gave the
 * node's name or proved itself: if not, the node may still be reached some other way. */
dial_outcome admission_run(stream *link, const admission_request *request, dialed *result,
                           bool *identified, problem *why);

#endif
