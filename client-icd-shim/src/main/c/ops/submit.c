#include "ops/submit.h"

#include "graph/gate.h"
#include "graph/overlap.h"
#include "graph/scheduler.h"
#include "ops/coherence.h"
#include "ops/host_array.h"
#include "util/os.h"
#include "util/refusal.h"

enum { MOST_KEPT = 16384 };

static bool awaits_claimant(command *self) {
  for (size_t i = 0; self->queue && i < self->access_count; i++) {
    command *claimant = self->accesses[i].record->claimant;
    if (!claimant || claimant == self) continue;
    command_add_edge(claimant, self, EDGE_ORDERS);
    return true;
  }
  return false;
}

bool plan_is_held_back(command *waiting, const host_box *host) {
  return awaits_claimant(waiting) || host_array_holds_back(waiting, host) ||
         coherence_holds_back(waiting);
}

void plan_now(command *planned) {
  coherence_plan(planned);
  host_array_note_planned(planned);
}

void plan_usually(command *self) {
  if (!plan_is_held_back(self, NULL)) plan_now(self);
}

bool marker_send(command *self) { return backend_mark(&self->order); }

command *marker_new(cl_context context, lane *on, size_t most_accesses) {
  static const command_kind kind = {
      .name = "marker", .plan = plan_usually, .send = marker_send, .can_come_back = true};
  return command_new(&kind, sizeof(command), context, on, most_accesses);
}

static void start(const enqueuing *call, command *started, bool is_watched) {
  cl_command_queue queue = call->queue;
  started->queue = object_retain(queue);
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

static cl_int await_end(command *awaited) {
  scheduler_wait(awaited);
  cl_int earlier = queue_take_failure(awaited->queue);
  if (awaited->failure == CL_SUCCESS) return earlier;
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
  queue_wait(queue);
  cl_int status = queue_take_failure(queue);
  object_release(queue);
  return status;
}
