#include "backend/remote/order.h"

#include <stdlib.h>

#include "backend/remote/partition.h"
#include "backend/remote/transfer.h"
#include "util/log.h"
#include "util/os.h"
/* After the OpenCL headers have their settings. */
#include <CL/cl_clpool_microprogram.h>

#include "util/sizes.h"

backend_queue *backend_make_queue(spot where, const partition *part, bool is_timed) {
  Clpool__CreateQueue create = CLPOOL__CREATE_QUEUE__INIT;
  if (!partition_encode(part, &create.n_part, &create.part)) return NULL;
  backend_queue *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->session = session_of(where.worker);
  self->id = session_new_id();
  list_init(&self->sent);
  list_append(&self->session->queues, &self->in_session);

  create.id = self->id;
  create.device = where.index;
  create.profiling = is_timed;
  SESSION_POST(self->session, CREATE_QUEUE, create_queue, &create);
  return self;
}

bool backend_queue_has_room(const backend_queue *self) {
  return self->sent_count < QUEUE_MOST_COMMANDS;
}

void backend_free_queue(backend_queue *self) {
  if (!self) return;
  backend_release(&self->session->base, self->id);
  list_remove(&self->in_session);
  free(self);
}

bool order_begin(order *self, Clpool__Command *message) {
  backend_queue *on = self->queue;
  if (!id_map_put(&on->session->orders, self->id = session_new_id(), self)) return false;
  message->id = self->id;
  message->queue = on->id;
  message->report = self->is_reported;
  message->profile = self->is_profiled;
  message->n_needs = self->need_count;
  message->needs = self->needs;
  message->n_after = self->after_count;
  message->after = self->after;
  if (self->is_profiled) self->sent_ns = os_now_ns();
  list_append(&on->sent, &self->in_queue);
  on->sent_count++;
  session_await(on->session);
  return true;
}

void backend_recall(worker *from) {
  Clpool__Recall recall = CLPOOL__RECALL__INIT;
  recall.before = session_new_id();
  SESSION_POST(session_of(from), RECALL, recall, &recall);
}

/* Takes it off its queue. Returns whether all its bytes moved. */
static bool take_back(order *self) {
  backend_queue *on = self->queue;
  id_map_take(&on->session->orders, self->id);
  list_remove(&self->in_queue);
  on->sent_count--;
  session_stop_awaiting(on->session);
  transfer *bytes = self->transfer;
  self->transfer = NULL;
  if (bytes) on->inline_bytes -= bytes->inline_bytes;
  return !bytes || transfer_close(bytes);
}

/* A worker's numbers may be anything, so they wrap. */
static int64_t plus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

static int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

/* The command ran between its sending and now. The offset follows the clocks' drift by moving just
 * as far as it must for that to hold. */
static void take_times(const order *self, const Clpool__Done *done, outcome *how) {
  if (done->start_ns == 0 && done->end_ns == 0) return;
  int64_t *offset_ns = &self->queue->session->clock_offset_ns;
  int64_t now_ns = os_now_ns();
  int64_t duration_ns = int_max(0, minus(done->end_ns, done->start_ns));
  if (duration_ns > now_ns - self->sent_ns) duration_ns = now_ns - self->sent_ns;
  how->start_ns = int_max(plus(done->start_ns, *offset_ns), self->sent_ns);
  if (how->start_ns > now_ns - duration_ns) how->start_ns = now_ns - duration_ns;
  how->end_ns = how->start_ns + duration_ns;
  *offset_ns = minus(how->start_ns, done->start_ns);
}

static outcome outcome_of(const order *self, const Clpool__Done *done) {
  session *from = self->queue->session;
  outcome how = {.status = done->status > 0 ? CL_OUT_OF_RESOURCES : done->status,
                 .reason = done->reason,
                 .has_started = done->status == CL_SUCCESS || !done->not_started};
  if (done->handed_back && how.status != CL_SUCCESS) {
    const Clpool__HandedBack *rest = done->handed_back;
    how.is_handed_back = true;
    how.next_group = rest->next_group;
    for (size_t i = 0; i < rest->n_local_size && i < 3; i++)
      how.local_size[i] = rest->local_size[i];
    if (self->is_profiled) take_times(self, done, &how);
  } else if (done->peer_unreachable && self->pulls_from) {
    session_note_unreachable(from, session_of(self->pulls_from), done->reason);
    how.is_unreachable = true;
  } else if (how.status == CL_SUCCESS) {
    if (self->is_profiled) take_times(self, done, &how);
  } else if (how.status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST &&
             how.status != CL_MICROPROGRAM_CANCELLED_CLPOOL) {
    log_line(self->fails_quietly ? LOG_INFO : LOG_ERROR, "a command failed on node %s (%d): %s",
             from->base.node, how.status, how.reason);
  }
  return how;
}

bool order_take_done(session *from, const Clpool__Done *done) {
  order *last = id_map_get(&from->orders, done->command);
  if (!last) return true;
  backend_queue *on = last->queue;
  for (order *self = NULL; self != last;) {
    self = LIST_ITEM(on->sent.next, order, in_queue);
    if (self->transfer && transfer_is_lent(self->transfer)) return false;
    outcome how = self == last ? outcome_of(self, done) : (outcome){.has_started = true};
    if (!take_back(self) && how.status == CL_SUCCESS) {
      how.status = CL_OUT_OF_RESOURCES;
      how.reason = "the worker ended it before all its bytes moved";
    }
    session_listener->ended(self, &how);
  }
  session_listener->settle();
  return true;
}

bool order_take_piece(session *from, const Clpool__MicroPiece *piece) {
  order *run = id_map_get(&from->orders, piece->command);
  micro_piece taken = {piece->tag, piece->offset, piece->total, blob_of(piece->data)};
  return run && session_listener->piece(run, &taken);
}

void order_lose_all(session *from) {
  LIST_EACH(node, &from->queues) {
    backend_queue *on = LIST_ITEM(node, backend_queue, in_session);
    while (!list_is_empty(&on->sent)) {
      order *self = LIST_ITEM(on->sent.next, order, in_queue);
      take_back(self);
      session_listener->ended(self, &(outcome){.status = CL_OUT_OF_RESOURCES, .has_started = true});
    }
  }
}
