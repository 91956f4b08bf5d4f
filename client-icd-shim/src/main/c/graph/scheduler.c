#include "graph/scheduler.h"

#include "graph/gate.h"
#include "graph/handback.h"
#include "graph/queue.h"
#include "util/os.h"
#include "util/refusal.h"
#include "util/scratch.h"
#include "util/sizes.h"

/* ---- Sending */

/* What is left of the command's dependencies is on the same worker. Its own lane orders itself. */
static bool list_dependencies(command *self) {
  static scratch room;
  order *sent = &self->order;
  size_t count = 0;
  LIST_EACH(node, &self->dependencies) { count++; }
  sent->needs = scratch_borrow(&room, 2 * count * sizeof(uint64_t));
  if (!sent->needs) return false;
  sent->after = sent->needs + count;
  sent->need_count = sent->after_count = 0;
  LIST_EACH(node, &self->dependencies) {
    const edge *dependency = LIST_ITEM(node, edge, in_dependencies);
    if (dependency->kind == EDGE_NEEDS) {
      sent->needs[sent->need_count++] = dependency->from->order.id;
    } else if (dependency->from->lane != self->lane) {
      sent->after[sent->after_count++] = dependency->from->order.id;
    }
  }
  return true;
}

static void send_now(command *self) {
  const command_kind *kind = self->kind;
  self->order.queue = self->lane->queue;
  if (!list_dependencies(self) || !kind->send(self)) command_fail_for_memory(self);
  if (self->failure != CL_SUCCESS || self->kind != kind) {
    command_reconsider(self);
    return;
  }
  self->stage = STAGE_SENT;
  handback_note_sent(self);
  if (self->times.submit_ns == 0) self->times.submit_ns = self->order.sent_ns;
  event_set_status(self->event, CL_SUBMITTED);
  LIST_EACH(node, &self->dependents) { edge_review(LIST_ITEM(node, edge, in_dependents)); }
}

static void dispatch(command *self) {
  if (!self->kind->send) {
    command_end(self);
  } else if (site_is_gone(self->site)) {
    command_fail(self, CL_OUT_OF_RESOURCES, "its worker is lost");
    command_end(self);
  } else if (handback_keeps(self)) {
    return;
  } else if (backend_queue_has_room(self->lane->queue)) {
    send_now(self);
  } else {
    list_remove(&self->in_line);
    list_append(&self->lane->backlog, &self->in_line);
  }
}

/* A launch that was handed back between two slices has started before. */
static void take_end(command *self, const outcome *how) {
  if (!self->has_started || self->times.start_ns == 0) self->times.start_ns = how->start_ns;
  self->has_started |= how->has_started;
  if (handback_takes(self, how)) return;
  self->times.end_ns = how->end_ns;
  if (how->status != CL_SUCCESS) command_set_failure(self, how->status, true);
  command_end(self);
}

void scheduler_take_outcome(order *sent, const outcome *how) {
  command *self = command_of(sent);
  lane *on = self->lane;
  if (self->kind->retries && self->kind->retries(self, how)) {
    self->stage = STAGE_PLANNED;
    command_reconsider(self);
  } else {
    take_end(self, how);
  }
  /* What it did is not known, and no command is run twice on a guess. */
  if (how->status != CL_SUCCESS && self->queue && site_is_gone(self->site)) {
    self->context->has_lost[context_index(self->context, on->device)] = true;
  }
  while (!list_is_empty(&on->backlog) && backend_queue_has_room(on->queue)) {
    command *next = LIST_ITEM(list_pop(&on->backlog), command, in_line);
    if (next->blockers == 0) dispatch(next);
  }
}

/* ---- Ending */

/* It still ends after its predecessors, which keeps their order with its successors. But it does
 * not wait for the rest of its wait list, which may never start. */
static void end_without_running(command *self) {
  LIST_EACH(node, &self->dependencies) {
    edge *dependency = LIST_ITEM(node, edge, in_dependencies);
    if (dependency->kind == EDGE_NEEDS && dependency->is_program &&
        dependency->from->stage == STAGE_WAITING) {
      edge_remove(dependency);
    }
  }
  command_end(self);
}

/* Puts its times in order, also with those of the commands before it, and keeps its duration. */
static void settle_times(command_times *times) {
  int64_t duration_ns = times->end_ns - times->start_ns;
  int64_t now_ns = os_now_ns();
  times->submit_ns = int_max(times->submit_ns, times->queued_ns);
  if (times->start_ns == 0) times->start_ns = now_ns;
  times->start_ns = int_max(times->start_ns, int_max(times->submit_ns, times->earliest_ns));
  times->end_ns = times->start_ns + duration_ns < now_ns ? times->start_ns + duration_ns : now_ns;
}

static void add_to_trace(const command *self) {
  cl_device_id device = self->lane->device;
  trace_span span = {.name = self->kind->name,
                     .track = device->base.serial,
                     .row = self->lane->number,
                     .start_ns = self->times.start_ns,
                     .duration_ns = self->times.end_ns - self->times.start_ns};
  if (self->kind->describe) self->kind->describe(self, &span);
  trace_command(&span);
}

static void pass_on(command *self, bool also_to_the_program) {
  LIST_EACH(node, &self->dependents) {
    edge *dependent = LIST_ITEM(node, edge, in_dependents);
    if (also_to_the_program || !dependent->is_program) edge_pass_on(dependent);
  }
}

static void record_accesses(command *self) {
  for (size_t i = 0; i < self->access_count; i++) {
    record_complete(&self->accesses[i], self->has_started || self->is_irrevocable,
                    self->failure != CL_SUCCESS);
  }
}

static void record_outcome(command *self) {
  for (size_t i = 0; i < self->access_count; i++) {
    if (self->failure == CL_SUCCESS && record_reads_lost(&self->accesses[i])) {
      command_fail(self, CL_OUT_OF_RESOURCES, "it read what a failed command was to write");
    }
  }
  record_accesses(self);
  if (self->order.is_profiled) settle_times(&self->times);
  if (self->order.is_profiled && trace_is_on()) add_to_trace(self);
  handback_note_recorded(self);
  if (self->site) placement_leave(self->site);
  self->site = NULL;
  self->stage = STAGE_RECORDED;
  if (!self->epilogue) return;
  /* What the epilogue starts may follow commands that follow this one for its bytes. */
  pass_on(self, false);
  self->epilogue(self);
}

/* A driver would have refused a command at its call. Here only its event may tell, and many
 * programs never look. So what it was to write is stale, as is all that is made from that, and a
 * command that hands such bytes to the program fails. If the program sees them with no command, the
 * queue's next wait fails. */
static void follow_stale_bytes(command *self) {
  bool has_failed = self->failure != CL_SUCCESS;
  fault *cause = has_failed && self->event ? self->cause : NULL;
  for (size_t i = 0; i < self->access_count && !has_failed && !cause; i++) {
    const memory_access *each = &self->accesses[i];
    if (access_reads(each) && each->bytes.begin < each->bytes.end) {
      cause = fault_marking(each->record->root);
    }
  }
  if (!cause) return;
  bool writes = false;
  for (size_t i = 0; i < self->access_count; i++) {
    if (self->accesses[i].kind == ACCESS_READ || self->accesses[i].kind == ACCESS_ARRIVE) continue;
    const record *written = self->accesses[i].record;
    fault_mark(cause, written->root);
    if (written->is_in_sight && self->queue) queue_keep_failure(self->queue, self->failure, cause);
    writes = true;
  }
  if (has_failed || writes || !self->queue || self->kind->can_repeat) return;
  fault_assign(&self->cause, cause);
  /* PyOpenCL calls again after any code that speaks of resources. */
  command_fail(self, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
               "it read what a refused command was to write");
}

static void complete(command *self) {
  /* One that fails in its epilogue has been damaged after all. */
  if (self->epilogue && self->failure != CL_SUCCESS) record_accesses(self);
  self->stage = STAGE_COMPLETE;
  list_remove(&self->in_line);
  pass_on(self, true);
  follow_stale_bytes(self);
  event_set_status(self->event, self->failure);
  if (self->queue) queue_note_complete(self);
  command_release_resources(self);
  object_release(self->event);
  self->event = NULL;
  backend_notify();
  object_release(self);
}

static void advance(command *self) {
  if (self->stage == STAGE_WAITING && self->failure == CL_SUCCESS && self->blockers == 0 &&
      gate_admits(self, scheduler_run)) {
    (self->plan_again ? self->plan_again : self->kind->plan)(self);
  }
  if (self->stage <= STAGE_PLANNED && self->failure != CL_SUCCESS) end_without_running(self);
  if (self->stage == STAGE_PLANNED && self->blockers == 0) dispatch(self);
  if (self->stage == STAGE_ENDED && list_is_empty(&self->dependencies)) record_outcome(self);
  if (self->stage == STAGE_RECORDED && list_is_empty(&self->dependencies)) complete(self);
}

void scheduler_run(void) {
  for (command *next; (next = command_take_ready());) advance(next);
}

static bool is_complete(void *self) { return ((command *)self)->stage == STAGE_COMPLETE; }

void scheduler_wait(command *awaited) { backend_wait(is_complete, awaited); }

cl_int scheduler_run_one(command *started) {
  if (!started) return OUT_OF_MEMORY();
  command_start(started);
  scheduler_run();
  scheduler_wait(started);
  cl_int status = started->failure;
  object_release(started);
  return status;
}
