/* The handshake with an agent, on a stream that is already connected. */
#ifndef CLPOOL_NET_ADMISSION_H
#define CLPOOL_NET_ADMISSION_H

#include "backend/remote/net/stream.h"
#include "clpool/control.pb-c.h"
#include "util/problem.h"

enum { SESSION_ID_SIZE = 16, DIGEST_SIZE = 32 };

typedef enum {
  DIAL_CONNECTED,
  /* Nothing answered, or the link broke: another try may work. */
  DIAL_SILENT,
  /* The host is there and nothing listens on the port. */
  DIAL_CLOSED,
  /* The agent is stopping, and may be back. */
  DIAL_LEAVING,
  /* The agent said no, or could not prove itself: another try will not help. */
  DIAL_REFUSED,
} dial_outcome;

typedef struct {
  stream *stream;
  /* The agent gave the connection to a worker, whatever came of that. */
  bool was_admitted;
  uint8_t session_id[SESSION_ID_SIZE];
  uint8_t worker_fingerprint[DIGEST_SIZE];
  /* Hello.secret; its size is zero without TLS. */
  uint8_t secret[DIGEST_SIZE];
  size_t secret_size;
  /* The worker has said ahead that it has all its devices, and what its Welcome's grace is. */
  bool is_expected;
  uint64_t grace_ms;
  /* Unless connected: what failed, where, and what to do about it. Not yet logged. */
  char problem[512];
} dialed;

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
