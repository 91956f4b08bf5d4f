#include "core/queue.h"

#include <stdlib.h>

#include "core/host_array.h"
#include "core/refusal.h"
#include "core/scheduler.h"
#include "core/trace.h"
#include "fuse/group.h"
#include "session/lock.h"
#include "session/progress.h"
#include "util/os.h"

static void destroy(void *queue) {
  cl_command_queue self = queue;
  object_release(self->lane);
  for (cl_uint i = 0; self->member_lanes && i < self->context->seat_count; i++) {
    object_release(self->member_lanes[i]);
  }
  free(self->member_lanes);
  object_release(self->context);
  object_free(self);
}

const object_kind queue_kind = {"command queue", CL_INVALID_COMMAND_QUEUE, destroy};

cl_int queue_create(cl_context context, seat *where, cl_command_queue_properties properties,
                    cl_command_queue *created) {
  if (where->device->is_fused) where = fuse_choose_home(context, where);
  TRY(seat_connect(where));
  cl_command_queue self = object_new(&queue_kind, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->context = object_retain(context);
  self->properties = properties;
  list_init(&self->unfinished);
  list_init(&self->debts);
  bool is_timed =
      (properties & CL_QUEUE_PROFILING_ENABLE) || trace_is_on() || where->device->is_fused;
  self->lane = lane_create(where, is_timed);
  if (!self->lane) {
    object_release(self);
    return OUT_OF_MEMORY();
  }
  TRY(object_publish(self));
  *created = self;
  return CL_SUCCESS;
}

command *queue_new_command(const enqueuing *call, work_kind work, size_t most_accesses,
                           size_t extra_bytes) {
  cl_command_queue self = call->queue;
  command *created = command_new(self->context, self->lane, work, most_accesses, extra_bytes);
  if (!created) return NULL;
  created->queue = object_retain(self);
  created->type = call->type;
  created->is_reported = call->event || call->blocks;
  created->is_profiled =
      (call->event && (self->properties & CL_QUEUE_PROFILING_ENABLE)) || trace_is_on();
  if (created->is_profiled) created->queued_ns = os_now_ns();
  return created;
}

static command *command_at(list *node) { return LIST_ITEM(node, command, in_queue); }

static void add_order(cl_command_queue self, command *added, bool has_wait_list) {
  if (!(self->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)) {
    if (!list_is_empty(&self->unfinished)) {
      scheduler_add_program_edge(command_at(self->unfinished.previous), added, EDGE_ORDERS);
    }
    return;
  }
  bool is_barrier = added->type == CL_COMMAND_BARRIER;
  added->follows_all = (is_barrier || added->type == CL_COMMAND_MARKER) && !has_wait_list;
  if (added->follows_all) {
    for (list *node = self->unfinished.previous; node != &self->unfinished; node = node->previous) {
      scheduler_add_program_edge(command_at(node), added, EDGE_ORDERS);
      if (command_at(node)->follows_all) break;
    }
  } else if (self->barrier) {
    scheduler_add_program_edge(self->barrier, added, EDGE_ORDERS);
  }
  if (is_barrier) self->barrier = added;
}

static bool has_no_backlog(void *watched) { return list_is_empty(&((lane *)watched)->backlog); }

static cl_int await_blocking(cl_command_queue self, command *awaited) {
  command_wait(awaited);
  cl_int earlier = queue_take_failure(self);
  if (awaited->status == CL_COMPLETE) return earlier;
  return REFUSE(awaited->status, "the command failed");
}

static void start(const enqueuing *call, command *started, bool is_watched) {
  cl_command_queue self = call->queue;
  for (cl_uint i = 0; i < call->wait_count; i++) {
    scheduler_add_program_edge(call->wait_list[i], started, EDGE_NEEDS);
  }
  add_order(self, started, call->wait_count > 0);
  started->position = ++self->last_position;
  list_append(&self->unfinished, &started->in_queue);
  host_array_note_enqueued(started, is_watched);
  scheduler_start(started);
  scheduler_run();
}

cl_int queue_pay_debts(cl_command_queue self) {
  if (list_is_empty(&self->debts)) return CL_SUCCESS;
  const enqueuing call = {.queue = self, .type = CL_COMMAND_MARKER};
  command *marker = queue_new_command(&call, WORK_JOIN, 0, 0);
  if (!marker) return OUT_OF_MEMORY();
  start(&call, marker, true);
  object_release(marker);
  return CL_SUCCESS;
}

cl_int queue_submit(const enqueuing *call, command *submitted) {
  if (!submitted) return OUT_OF_MEMORY();
  cl_command_queue self = call->queue;
  cl_int status = seat_connect(self->lane->seat);
  if (status != CL_SUCCESS) {
    object_release(submitted);
    return status;
  }
  if (call->event) {
    TRY(object_publish(submitted));
    object_retain(submitted);
  }
  if (submitted->work == WORK_READ || submitted->work == WORK_WRITE) {
    lock_call()->bytes += box_packed_size(submitted->transfer.host.shape);
  }
  start(call, submitted, call->event || call->blocks);

  if (call->blocks) {
    status = await_blocking(self, submitted);
  } else {
    progress_flush_if_full(self->lane->seat->session);
    /* A program that outruns its device is slowed. All that was sent ends without its help. */
    progress_wait(has_no_backlog, self->lane);
  }
  if (call->event && status == CL_SUCCESS) *call->event = submitted;
  if (call->event && status != CL_SUCCESS) object_release_for_program(submitted, &event_kind);
  object_release(submitted);
  return status;
}

typedef struct {
  cl_command_queue queue;
  uint64_t position;
} finishing;

static bool has_finished(void *argument) {
  const finishing *goal = argument;
  list *unfinished = &goal->queue->unfinished;
  return list_is_empty(unfinished) || command_at(unfinished->next)->position > goal->position;
}

cl_int queue_finish(cl_command_queue self) {
  TRY(queue_pay_debts(self));
  object_retain(self);
  progress_wait(has_finished, &(finishing){self, self->last_position});
  cl_int status = queue_take_failure(self);
  object_release(self);
  return status;
}

cl_int queue_take_failure(cl_command_queue self) {
  cl_int failure = self->unreported_failure;
  self->unreported_failure = CL_SUCCESS;
  return failure == CL_SUCCESS ? failure
                               : REFUSE(failure, "an earlier command of the queue failed");
}

void queue_note_complete(cl_command_queue self, command *completed) {
  list_remove(&completed->in_queue);
  if (self->barrier == completed) self->barrier = NULL;
  bool goes_unseen = completed->base.program_references == 0 || !seat_is_alive(self->lane->seat);
  if (completed->is_fault && goes_unseen && self->unreported_failure == CL_SUCCESS) {
    /* clFinish has no code for a failed wait list. */
    self->unreported_failure = completed->status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                                   ? CL_OUT_OF_RESOURCES
                                   : completed->status;
  }
}
