#include "ops/submit.h"

#include "graph/gate.h"
#include "graph/overlap.h"
#include "graph/scheduler.h"
#include "ops/foresight.h"
#include "ops/host_array.h"
#include "util/os.h"
#include "util/refusal.h"

enum { MOST_KEPT = 16384 };

static void start(const enqueuing *call, command *started, bool is_watched) {
  cl_command_queue queue = call->queue;
  started->queue = object_retain(queue);
  started->is_blocking = call->blocks;
  started->order.is_reported = is_watched;
  started->order.is_profiled =
      (call->event && (queue->properties & CL_QUEUE_PROFILING_ENABLE)) || trace_is_on();
  if (started->order.is_profiled) started->times.queued_ns = os_now_ns();
  overlap_choose_lane(started, call->type, call->wait_list, call->wait_count);
  queue_append(started, call->type, call->wait_list, call->wait_count);
  host_array_note_enqueued(started, is_watched);
  command_start(started);
  scheduler_run();
}

/* What waits for room or for its device goes on without the program's help. */
static bool has_room(void *argument) {
  cl_command_queue queue = argument;
  if (!list_is_empty(&queue->lane->backlog)) return false;
  if (!gate_keeps_any() || list_is_empty(&queue->unfinished)) return true;
  const command *oldest = LIST_ITEM(queue->unfinished.next, command, in_queue);
  return queue->last_position - oldest->position < MOST_KEPT;
}

static bool lets_caller_go(void *awaited) {
  const command *self = awaited;
  return self->stage == STAGE_COMPLETE || (self->is_unseen && self->failure == CL_SUCCESS);
}

static cl_int await_end(command *awaited) {
  if (!lets_caller_go(awaited)) foresight_before_wait(awaited->queue);
  backend_wait(lets_caller_go, awaited);
  if (awaited->event && !event_complete_early(awaited->event)) scheduler_wait(awaited);
  cl_int earlier = queue_take_failure(awaited->queue, false);
  if (awaited->failure == CL_SUCCESS) return earlier;
  fault_note_told(awaited->cause);
  return REFUSE(awaited->failure, "the command failed");
}

cl_int submit(const enqueuing *call, command *submitted) {
  if (!submitted) return OUT_OF_MEMORY();
  cl_command_queue queue = call->queue;
  if (queue->recorder) return queue->recorder->take(queue->recorder, submitted);
  cl_int status = context_check_usable(queue->context, queue->lane->device);
  cl_event event = NULL;
  if (status == CL_SUCCESS && call->event && !(event = event_new(submitted, call->type))) {
    status = OUT_OF_MEMORY();
  }
  if (status == CL_SUCCESS) {
    submitted->event = object_retain(event);
    start(call, submitted, event || call->blocks);
    if (call->blocks) {
      status = await_end(submitted);
    } else {
      if (queue->lane->site) backend_flush_if_full(queue->lane->site->at.worker);
      /* A program that outruns its device is slowed. */
      backend_wait(has_room, queue);
    }
  }
  if (event && status == CL_SUCCESS) *call->event = event;
  if (event && status != CL_SUCCESS) object_release_for_program(event, &event_kind);
  object_release(submitted);
  return status;
}

cl_int submit_debts(cl_command_queue queue) {
  static const command_kind kind = {.name = "join", .plan = command_end};
  if (!host_array_is_owed_by(queue)) return CL_SUCCESS;
  command *join = command_new(&kind, sizeof *join, queue->context, queue->lane, 0);
  if (!join) return OUT_OF_MEMORY();
  start(&(enqueuing){.queue = queue, .type = CL_COMMAND_MARKER}, join, true);
  object_release(join);
  return CL_SUCCESS;
}

cl_int submit_finish(cl_command_queue queue) {
  TRY(submit_debts(queue));
  object_retain(queue);
  foresight_before_wait(queue);
  queue_wait(queue);
  cl_int status = queue_take_failure(queue, true);
  object_release(queue);
  return status;
}
