/* This process's session with one worker. */
#ifndef CLPOOL_REMOTE_SESSION_H
#define CLPOOL_REMOTE_SESSION_H

#include "backend/backend.h"
#include "backend/remote/inbox.h"
#include "backend/remote/net/dial.h"
#include "backend/remote/outbox.h"
#include "util/id_map.h"

typedef struct {
  worker base;
  /* In `live_sessions` until it is lost. */
  list in_all;
  /* Until then too: the lease that it was opened with, which it owns, and its node there. */
  Clpool__Lease *lease;
  const Clpool__LeasedNode *node;
  /* The worker was told to end; and its node is about to be restarted. */
  bool is_dismissed;
  bool is_going_away;

  /* From the handshake. */
  uint8_t id[SESSION_ID_SIZE];
  uint8_t worker_fingerprint[DIGEST_SIZE];
  bool has_tls;
  uint64_t grace_ms;
  /* NULL until it has come, which is before any answer. */
  Clpool__ToShim *welcome;
  /* Added to a time of the worker's, it gives one of ours. */
  int64_t clock_offset_ns;

  /* The connection. One thread at a time is `busy` with it, at times without the lock; only that
   * thread reads the inbox, sends, or changes the state of a connected session. */
  stream *stream;
  bool busy;
  bool watched_for_room;
  list in_unflushed;
  size_t unflushed_frames;
  outbox outbox;
  inbox inbox;
  uint64_t received_sequence;
  size_t unacknowledged_frames;
  size_t unacknowledged_bytes;
  bool must_acknowledge;
  /* Why the next busy thread must end the session, or NULL. */
  const char *doom;

  /* Signs of life: when bytes last came or waiting began, and whether a Ping is out. */
  size_t awaited;
  bool heard;
  bool pinged;
  int64_t quiet_since_ns;

  id_map orders;
  id_map requests;
  id_map segments;
  list queues;
  list granted;
  list reads;
  list peers;
} session;

/* A request, on its caller's stack until it is answered. NULL is the answer of a lost session. */
typedef struct {
  session *session;
  bool answered;
  Clpool__ToShim *answer;
} request;

extern const backend_listener *session_listener;
extern list live_sessions;
/* Those with frames to send, by `in_unflushed`; and the answers that all their workers owe. */
extern list unflushed_sessions;
extern size_t awaited_answers;

static inline session *session_of(const worker *base) { return (session *)base; }

static inline blob blob_of(ProtobufCBinaryData bytes) { return (blob){bytes.len, bytes.data}; }

static inline ProtobufCBinaryData binary_of(blob bytes) {
  return (ProtobufCBinaryData){bytes.len, bytes.data};
}

/* Not yet connected. NULL if memory ran out. */
session *session_new(const char *node);

/* Takes over the message. Only the first counts. */
void session_take_welcome(session *self, Clpool__ToShim *welcome);

/* An id for an object, a command or a request. */
uint64_t session_new_id(void);

/* Queues a frame; progress.c says when it leaves. A lost session drops it. */
void session_post(session *self, const Clpool__ToWorker *message, const payload *data);
void session_post_unsequenced(session *self, const Clpool__ToWorker *message);

#define TO_WORKER(KIND, field, content)                                         \
  (&(Clpool__ToWorker){PROTOBUF_C_MESSAGE_INIT(&clpool__to_worker__descriptor), \
                       CLPOOL__TO_WORKER__KIND_##KIND,                          \
                       {.field = (content)}})
#define SESSION_POST(to, KIND, field, content) \
  session_post(to, TO_WORKER(KIND, field, content), NULL)

/* Counts the answers that the worker owes, so that its silence is noticed. */
void session_await(session *self);
void session_stop_awaiting(session *self);

/* The id by which a session's worker knows another, introduced on first use. Zero if memory ran
 * out.
 */
uint64_t session_peer_id(session *self, const session *source);
void session_note_unreachable(session *self, const session *source, const char *reason);

void session_close_stream(session *self);

#endif
