#include "backend/remote/session.h"

#include <stdlib.h>

#include "backend/remote/poller.h"
#include "util/log.h"
#include "util/os.h"

#define RETRY_LINK_AFTER_NS (60 * NS_PER_S)

const backend_listener *session_listener;
list live_sessions = LIST_OF(live_sessions);
list unflushed_sessions = LIST_OF(unflushed_sessions);
size_t awaited_answers;

session *session_new(const char *node) {
  session *self = calloc(1, sizeof *self + strlen(node) + 1);
  if (!self) return NULL;
  self->base.node = memcpy(self + 1, node, strlen(node) + 1);
  list *lists[] = {&self->in_all,  &self->in_unflushed, &self->queues,
                   &self->granted, &self->reads,        &self->peers};
  for (size_t i = 0; i < sizeof lists / sizeof(list *); i++) list_init(lists[i]);
  return self;
}

void session_take_welcome(session *self, Clpool__ToShim *welcome) {
  if (self->welcome) {
    clpool__to_shim__free_unpacked(welcome, NULL);
    return;
  }
  self->welcome = welcome;
  self->grace_ms = welcome->welcome->grace_ms;
  /* Too large by the way back; the first profiled commands correct that. */
  self->clock_offset_ns = (int64_t)((uint64_t)os_now_ns() - (uint64_t)welcome->welcome->clock_ns);
}

uint64_t session_new_id(void) {
  static uint64_t last;
  return ++last;
}

static void post(session *self, const Clpool__ToWorker *message, bool sequenced,
                 const payload *data) {
  if (self->base.state == WORKER_LOST || self->doom) return;
  if (!outbox_add(&self->outbox, message ? &message->base : NULL, sequenced,
                  self->received_sequence, data)) {
    self->doom = "this process ran out of memory";
  }
  self->unacknowledged_frames = 0;
  self->unacknowledged_bytes = 0;
  self->must_acknowledge = false;
  self->unflushed_frames++;
  if (list_is_empty(&self->in_unflushed)) list_append(&unflushed_sessions, &self->in_unflushed);
  poller_set_timer();
}

void session_post(session *self, const Clpool__ToWorker *message, const payload *data) {
  if (!self->is_dismissed) post(self, message, true, data);
}

void session_post_unsequenced(session *self, const Clpool__ToWorker *message) {
  post(self, message, false, NULL);
}

void backend_release(worker *at, uint64_t id) {
  Clpool__Release release = CLPOOL__RELEASE__INIT;
  release.id = id;
  SESSION_POST(session_of(at), RELEASE, release, &release);
}

void backend_answer_leave(worker *to, uint64_t order, const char *objection) {
  Clpool__Left left = CLPOOL__LEFT__INIT;
  left.order = order;
  if (objection) left.objection = (ProtobufCBinaryData){strlen(objection), (uint8_t *)objection};
  SESSION_POST(session_of(to), LEFT, left, &left);
}

void backend_dismiss(worker *unused) {
  Clpool__Dismiss dismiss = CLPOOL__DISMISS__INIT;
  SESSION_POST(session_of(unused), DISMISS, dismiss, &dismiss);
  session_of(unused)->is_dismissed = true;
}

void session_await(session *self) {
  /* Silence counts from now at the earliest. */
  if (self->awaited++ == 0) self->heard = true;
  awaited_answers++;
}

void session_stop_awaiting(session *self) {
  self->awaited--;
  awaited_answers--;
}

void session_close_stream(session *self) {
  if (!self->stream) return;
  poller_watch(EPOLL_CTL_DEL, stream_socket(self->stream), 0, NULL);
  stream_close(self->stream);
  self->stream = NULL;
  inbox_clear(&self->inbox);
}

/* What one session knows of another. */
typedef struct {
  /* First: a lost session frees them by their nodes. */
  list in_session;
  const session *source;
  uint64_t id;
  int64_t unreachable_until_ns;
} peer;

static peer *find_peer(const session *self, const session *source) {
  LIST_EACH(node, &self->peers) {
    peer *known = LIST_ITEM(node, peer, in_session);
    if (known->source == source) return known;
  }
  return NULL;
}

uint64_t session_peer_id(session *self, const session *source) {
  peer *known = find_peer(self, source);
  if (known) return known->id;
  known = malloc(sizeof *known);
  if (!known) return 0;
  *known = (peer){.source = source, .id = session_new_id()};
  list_append(&self->peers, &known->in_session);

  Clpool__Peer introduction = CLPOOL__PEER__INIT;
  introduction.id = known->id;
  introduction.address = source->node->peer_address;
  introduction.session_id = (ProtobufCBinaryData){sizeof source->id, (uint8_t *)source->id};
  if (source->welcome) introduction.secret = source->welcome->welcome->peer_secret;
  introduction.fingerprint =
      (ProtobufCBinaryData){DIGEST_SIZE, (uint8_t *)source->worker_fingerprint};
  SESSION_POST(self, PEER, peer, &introduction);
  return known->id;
}

bool backend_can_pull(const worker *to, const worker *from) {
  const peer *known = find_peer(session_of(to), session_of(from));
  return !known || os_now_ns() >= known->unreachable_until_ns;
}

void session_note_unreachable(session *self, const session *source, const char *reason) {
  if (backend_can_pull(&self->base, &source->base)) {
    log_line(LOG_INFO, "node %s cannot reach node %s (%s); their data goes through this process",
             self->base.node, source->base.node, reason);
  }
  peer *known = find_peer(self, source);
  if (known) known->unreachable_until_ns = os_now_ns() + RETRY_LINK_AFTER_NS;
}
