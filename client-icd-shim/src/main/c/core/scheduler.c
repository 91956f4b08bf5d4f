#include "core/scheduler.h"

#include <stdlib.h>
#include <string.h>

#include "core/coherence.h"
#include "core/encoder.h"
#include "core/host_array.h"
#include "core/peer.h"
#include "core/queue.h"
#include "core/timeline.h"
#include "core/trace.h"
#include "microprogram/run.h"
#include "session/progress.h"
#include "util/log.h"
#include "util/os.h"

/* Commands that may be able to go on. A list, so that long chains need no deep stack. */
static list ready = LIST_OF(ready);
/* The sent commands of all sessions, by id. */
static id_map sent;

static session *session_of(const command *self) { return self->lane->seat->session; }

static void reconsider(command *self) {
  if (list_is_empty(&self->in_ready)) list_append(&ready, &self->in_ready);
}

static void set_failure(command *self, cl_int status, bool is_fault) {
  self->is_fault |= is_fault;
  if (self->failure != CL_SUCCESS) return;
  self->failure = status;
  coherence_note_failure(self);
}

void scheduler_fail(command *failed, cl_int status, const char *reason) {
  if (failed->failure == CL_SUCCESS)
    log_line(LOG_INFO, "a command failed (%d): %s", status, reason);
  set_failure(failed, status, true);
}

void scheduler_withdraw(command *withdrawn, cl_int status) {
  set_failure(withdrawn, status, false);
  reconsider(withdrawn);
}

/* Whether the worker that gets `to` can itself make it wait for `from`. A pull may yet be relayed,
 * and debts are paid from here. */
static bool worker_can_order(const command *from, const command *to) {
  return from->stage == STAGE_SENT && from->work != WORK_PULL && list_is_empty(&from->debts) &&
         session_of(from) == session_of(to);
}

static void set_blocks(edge *self, bool blocks) {
  if (self->blocks == blocks) return;
  self->blocks = blocks;
  if (blocks) {
    self->to->blockers++;
  } else if (--self->to->blockers == 0) {
    reconsider(self->to);
  }
}

static void inherit_outcome(const command *from, command *to, edge_kind kind) {
  if (from->end_ns > to->earliest_ns) to->earliest_ns = from->end_ns;
  if (kind == EDGE_NEEDS && from->failure != CL_SUCCESS) {
    /* The program knows nothing of the commands that move its bytes, so it gets their own code. */
    bool is_internal = !from->queue && from->work != WORK_USER;
    set_failure(to, is_internal ? from->failure : CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                from->is_fault);
  }
}

static void add_edge(command *from, command *to, edge_kind kind, bool is_program) {
  if (from->stage == STAGE_COMPLETE) {
    inherit_outcome(from, to, kind);
    return;
  }
  edge *added = malloc(sizeof *added);
  if (!added) {
    scheduler_fail(to, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
    return;
  }
  *added = (edge){.from = object_retain(from), .to = to, .kind = kind, .is_program = is_program};
  list_append(&from->dependents, &added->in_dependents);
  list_append(&to->dependencies, &added->in_dependencies);
  set_blocks(added, !worker_can_order(from, to));
}

void scheduler_add_edge(command *from, command *to, edge_kind kind) {
  add_edge(from, to, kind, false);
}

void scheduler_add_program_edge(command *from, command *to, edge_kind kind) {
  add_edge(from, to, kind, true);
}

static void remove_edge(edge *self) {
  set_blocks(self, false);
  list_remove(&self->in_dependents);
  list_remove(&self->in_dependencies);
  object_release(self->from);
  free(self);
}

bool scheduler_await_all(command *waiting) {
  LIST_EACH(node, &waiting->dependencies) {
    edge *dependency = LIST_ITEM(node, edge, in_dependencies);
    dependency->is_strict = true;
    set_blocks(dependency, true);
  }
  return waiting->blockers > 0;
}

static void end(command *self) {
  self->stage = STAGE_ENDED;
  reconsider(self);
}

/* It still ends after its predecessors, which keeps their order with its successors. But it does
 * not wait for the rest of its wait list, which may never start. */
static void end_without_running(command *self) {
  LIST_EACH(node, &self->dependencies) {
    edge *dependency = LIST_ITEM(node, edge, in_dependencies);
    if (dependency->kind == EDGE_NEEDS && dependency->from->stage == STAGE_WAITING) {
      remove_edge(dependency);
    }
  }
  end(self);
}

static void send_now(command *self) {
  lane *on = self->lane;
  self->id = session_new_id();
  if (!id_map_put(&sent, self->id, self) || !encoder_post(self)) {
    id_map_take(&sent, self->id);
    scheduler_fail(self, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
    end(self);
    return;
  }
  self->stage = STAGE_SENT;
  self->has_started = true;
  list_append(&on->sent, &self->in_lane);
  on->sent_count++;
  on->inline_bytes += self->inline_bytes;
  session_await(session_of(self));
  if (self->is_profiled) self->submit_ns = os_now_ns();
  command_set_status(self, CL_SUBMITTED);
  LIST_EACH(node, &self->dependents) {
    edge *dependent = LIST_ITEM(node, edge, in_dependents);
    if (!dependent->is_strict && worker_can_order(self, dependent->to))
      set_blocks(dependent, false);
  }
}

static void dispatch(command *self) {
  lane *on = self->lane;
  if (self->work == WORK_JOIN) {
    end(self);
  } else if (!seat_is_alive(on->seat) ||
             (self->work == WORK_PULL && !seat_is_alive(self->source_seat))) {
    set_failure(self, CL_OUT_OF_RESOURCES, true);
    end(self);
  } else if (self->work == WORK_PULL && !peer_is_reachable(self)) {
    peer_relay(self);
    reconsider(self);
  } else if (on->sent_count >= LANE_MOST_COMMANDS || !list_is_empty(&on->backlog)) {
    self->stage = STAGE_BACKLOG;
    list_append(&on->backlog, &self->in_lane);
  } else {
    send_now(self);
  }
}

static bool awaits_claimant(command *self) {
  bool waits = false;
  for (size_t i = 0; self->queue && i < self->access_count; i++) {
    command *claimant = self->accesses[i].memory->root->claimant;
    if (!claimant || claimant == self) continue;
    scheduler_add_edge(claimant, self, EDGE_ORDERS);
    waits = true;
  }
  return waits;
}

static bool hook_takes(command *self) { return self->hook && self->hook->on_ready(self->hook); }

static void plan(command *self) {
  if (awaits_claimant(self) || host_array_holds_back(self) || coherence_holds_back(self)) return;
  /* An overwrite that it depends on may still mend what is lost. */
  bool reads_lost = coherence_reads_lost(self);
  if (reads_lost ? scheduler_await_all(self) : hook_takes(self)) return;
  self->stage = STAGE_PLANNED;
  if (reads_lost) {
    scheduler_fail(self, CL_OUT_OF_RESOURCES, "it reads what a failed command was to write");
  } else {
    coherence_plan(self);
    host_array_note_planned(self);
  }
}

static void release_dependents(command *self, bool also_the_programs) {
  LIST_EACH(node, &self->dependents) {
    edge *dependent = LIST_ITEM(node, edge, in_dependents);
    if (dependent->is_program && !also_the_programs) continue;
    inherit_outcome(self, dependent->to, dependent->kind);
    reconsider(dependent->to);
    remove_edge(dependent);
  }
}

static void record(command *self) {
  if (self->failure == CL_SUCCESS && coherence_reads_lost(self)) {
    scheduler_fail(self, CL_OUT_OF_RESOURCES, "it read what a failed command was to write");
  }
  coherence_complete(self);
  if (self->is_profiled) timeline_settle(self);
  self->is_recorded = true;
}

static void complete(command *self) {
  if (!self->is_recorded) record(self);
  if (!list_is_empty(&self->debts)) {
    /* The reads that pay them may follow commands that follow this one for its bytes. */
    release_dependents(self, false);
    host_array_pay_debts(self);
    reconsider(self);
    return;
  }
  if (trace_is_on()) trace_command(self);
  self->stage = STAGE_COMPLETE;
  list_remove(&self->in_ready);
  command_set_status(self, self->failure);
  release_dependents(self, true);
  if (self->queue) queue_note_complete(self->queue, self);
  command_release_resources(self);
  progress_notify();
  object_release(self);
}

static void advance(command *self) {
  /* A hook that hands a command back sets it waiting again. */
  if (self->stage == STAGE_PLANNED && self->failure == CL_SUCCESS && self->blockers == 0 &&
      hook_takes(self)) {
    return;
  }
  if (self->stage == STAGE_WAITING && self->failure == CL_SUCCESS && self->blockers == 0)
    plan(self);
  if (self->stage <= STAGE_PLANNED && self->failure != CL_SUCCESS) {
    end_without_running(self);
  } else if (self->stage == STAGE_PLANNED && self->blockers == 0) {
    dispatch(self);
  } else if (self->stage == STAGE_ENDED && list_is_empty(&self->dependencies)) {
    complete(self);
  }
}

void scheduler_run(void) {
  for (list *node; (node = list_pop(&ready));) advance(LIST_ITEM(node, command, in_ready));
}

void scheduler_start(command *started) { reconsider(object_retain(started)); }

void scheduler_end(command *done) { end(done); }

void scheduler_end_user_event(command *event, cl_int status) {
  event->failure = status;
  end(object_retain(event));
}

/* Takes the oldest sent command off its lane. Returns whether all its bytes moved. */
static bool take_back(command *self) {
  lane *on = self->lane;
  id_map_take(&sent, self->id);
  list_remove(&self->in_lane);
  on->sent_count--;
  on->inline_bytes -= self->inline_bytes;
  session_stop_awaiting(session_of(self));
  return transfer_close(session_of(self), &self->transfer);
}

static void take_outcome(command *self, const Clpool__Done *done) {
  if (done->peer_unreachable && self->work == WORK_PULL) {
    peer_note_unreachable(self, done->reason);
    self->stage = STAGE_PLANNED;
    reconsider(self);
    return;
  }
  if (done->status != CL_SUCCESS) {
    self->has_started = !done->not_started;
    if (self->work == WORK_MICROPROGRAM) self->fault = strdup(done->reason);
    if (done->status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST &&
        done->status != CL_MICROPROGRAM_CANCELLED_CLPOOL) {
      log_line(LOG_ERROR, "a command failed on node %s (%d): %s", session_of(self)->node->name,
               done->status, done->reason);
    }
    set_failure(self, done->status < 0 ? done->status : CL_OUT_OF_RESOURCES, true);
  } else if (self->is_profiled) {
    timeline_take_times(self, done->start_ns, done->end_ns);
  }
  end(self);
}

static void send_backlog(lane *on) {
  while (on->sent_count < LANE_MOST_COMMANDS && !list_is_empty(&on->backlog)) {
    command *next = LIST_ITEM(list_pop(&on->backlog), command, in_lane);
    if (next->failure == CL_SUCCESS) {
      send_now(next);
    } else {
      end(next);
    }
  }
}

static bool on_done(session *from, const Clpool__Done *done) {
  command *last = id_map_get(&sent, done->command);
  if (!last) return true;
  if (session_of(last) != from) return false;
  lane *on = last->lane;
  for (command *self = NULL; self != last;) {
    self = LIST_ITEM(on->sent.next, command, in_lane);
    if (transfer_is_lent(from, &self->transfer)) return false;
    if (!take_back(self) && (self != last || done->status == CL_SUCCESS)) {
      scheduler_fail(self, CL_OUT_OF_RESOURCES, "the worker ended it before all its bytes moved");
    }
    if (self == last) {
      take_outcome(self, done);
    } else {
      end(self);
    }
  }
  send_backlog(on);
  scheduler_run();
  progress_notify();
  return true;
}

static void on_lost(session *from) {
  LIST_EACH(node, lane_all()) {
    lane *on = LIST_ITEM(node, lane, in_all);
    if (on->seat->session != from) continue;
    while (!list_is_empty(&on->sent) || !list_is_empty(&on->backlog)) {
      bool was_sent = !list_is_empty(&on->sent);
      command *self = LIST_ITEM(list_pop(was_sent ? &on->sent : &on->backlog), command, in_lane);
      if (was_sent) take_back(self);
      set_failure(self, CL_OUT_OF_RESOURCES, true);
      end(self);
    }
  }
  scheduler_run();
}

static bool on_piece(session *from, const Clpool__MicroPiece *piece) {
  command *run = id_map_get(&sent, piece->command);
  return run && session_of(run) == from && micro_run_take_piece(run, piece);
}

const session_listener scheduler_listener = {on_done, on_lost, on_piece};
