#include "backend/remote/deliver.h"

#include <stdlib.h>
#include <unistd.h>

#include "backend/remote/order.h"
#include "backend/remote/segment.h"
#include "backend/remote/transfer.h"
#include "util/lock.h"
#include "util/log.h"
#include "util/os.h"

/* Higher layers may still point to them. */
static list lost_sessions = LIST_OF(lost_sessions);

static void settle_request(void *pending) {
  request *self = pending;
  self->answered = true;
  session_stop_awaiting(self->session);
  backend_notify();
}

/* Straight to the descriptor, as local drivers do. A full pipe may block, so without the lock. */
static void print_output(const Clpool__Output *output) {
  call *current = lock_release();
  os_write_quietly(STDOUT_FILENO, output->text.data, output->text.len);
  lock_acquire(current);
}

static bool act_on(session *self, const Clpool__ToShim *message) {
  switch (message->kind_case) {
    case CLPOOL__TO_SHIM__KIND_DONE:
      return order_take_done(self, message->done);
    case CLPOOL__TO_SHIM__KIND_DATA:
      return transfer_take_data(self, message->data, self->inbox.header.payload_size);
    case CLPOOL__TO_SHIM__KIND_MICRO_PIECE:
      return order_take_piece(self, message->micro_piece);
    case CLPOOL__TO_SHIM__KIND_GRANT:
      return transfer_take_grant(self, message->grant);
    case CLPOOL__TO_SHIM__KIND_OUTPUT:
      print_output(message->output);
      return true;
    case CLPOOL__TO_SHIM__KIND_SEGMENT:
      return segment_attach(self, message->segment);
    case CLPOOL__TO_SHIM__KIND_SEGMENT_GONE:
      backend_unshare(id_map_take(&self->segments, message->segment_gone->id));
      return true;
    case CLPOOL__TO_SHIM__KIND_LEAVE:
      self->is_going_away |= message->leave->may_park;
      session_listener->asked_to_leave(&self->base, message->leave->order,
                                       message->leave->may_park);
      return true;
    case CLPOOL__TO_SHIM__KIND_FATAL:
      deliver_loss(self, message->fatal->message);
      return true;
    default:
      /* A bare acknowledgement, or a Pong. */
      return true;
  }
}

bool deliver_message(session *self, Clpool__ToShim *message) {
  bool sensible = false;
  if (message->kind_case == CLPOOL__TO_SHIM__KIND_WELCOME) {
    session_take_welcome(self, message);
    return true;
  }
  if (message->kind_case == CLPOOL__TO_SHIM__KIND_REPLY) {
    request *pending = id_map_take(&self->requests, message->reply->request);
    if (pending) {
      pending->answer = message;
      settle_request(pending);
      return true;
    }
  } else {
    sensible = act_on(self, message);
  }
  clpool__to_shim__free_unpacked(message, NULL);
  return sensible;
}

void deliver_state(session *self, worker_state state) {
  self->base.state = state;
  session_listener->changed(&self->base);
  session_listener->settle();
}

static void release_segment(void *shared) { backend_unshare(shared); }

void deliver_loss(session *self, const char *reason) {
  if (self->base.state == WORKER_LOST) return;
  log_line(self->is_dismissed ? LOG_DEBUG : LOG_ERROR, "lost the session on node %s: %s",
           self->base.node, reason);
  session_close_stream(self);
  self->base.state = WORKER_LOST;
  list_remove(&self->in_all);
  list_append(&lost_sessions, &self->in_all);
  outbox_clear(&self->outbox);
  id_map_drain(&self->requests, settle_request);
  id_map_drain(&self->segments, release_segment);
  order_lose_all(self);
  id_map_drain(&self->orders, NULL);
  for (list *node; (node = list_pop(&self->peers));) free(node);
  clpool__lease__free_unpacked(self->lease, NULL);
  if (self->welcome) clpool__to_shim__free_unpacked(self->welcome, NULL);
  self->lease = NULL;
  self->node = NULL;
  self->welcome = NULL;
  deliver_state(self, WORKER_LOST);
}
