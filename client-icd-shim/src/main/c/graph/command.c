#include "graph/command.h"

#include <stdlib.h>

#include "objects/allocation.h"
#include "util/log.h"

/* A list, so that long chains need no deep stack. */
static list ready = LIST_OF(ready);

void command_release_resources(command *self) {
  if (!self->accesses) return;
  object_end_attachments(self);
  if (self->kind->release) self->kind->release(self);
  for (size_t i = 0; i < self->access_count; i++) object_release(self->accesses[i].memory);
  self->accesses = NULL;
  self->access_count = 0;
  object_release(self->lane);
  self->lane = NULL;
}

static void destroy(void *released) {
  command *self = released;
  command_release_resources(self);
  object_release(self->cause);
  object_release(self->queue);
  object_release(self->context);
  object_free(self);
}

static const object_kind command_object_kind = {"command", CL_INVALID_EVENT, destroy};

void *command_new(const command_kind *kind, size_t size, cl_context context, lane *on,
                  size_t most_accesses) {
  if (!on && kind->send) return NULL;
  size_t accesses_at = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
  command *self =
      object_new(&command_object_kind, accesses_at + most_accesses * sizeof(memory_access));
  if (!self) return NULL;
  self->kind = kind;
  self->context = object_retain(context);
  self->lane = object_retain(on);
  self->order.is_reported = true;
  self->accesses = (memory_access *)(void *)((char *)self + accesses_at);
  list_init(&self->dependencies);
  list_init(&self->dependents);
  list_init(&self->in_line);
  list_init(&self->in_away);
  list_init(&self->in_queue);
  return self;
}

void command_add_access(command *self, cl_mem memory, range bytes, access_kind kind) {
  memory_access *added = &self->accesses[self->access_count++];
  *added = (memory_access){.owner = self,
                           .memory = object_retain(memory),
                           .record = record_of(memory),
                           .bytes = bytes,
                           .kind = kind};
  list_init(&added->in_replica);
}

void command_add_write(command *self, cl_mem memory, const region *target) {
  command_add_access(self, memory, region_bounds(target),
                     region_is_solid(target) ? ACCESS_OVERWRITE : ACCESS_PATCH);
}

void command_keep_host(command *self, const void *pointer) {
  const allocation *around = allocation_at(self->context, pointer);
  if (around) command_add_access(self, around->root, (range){0}, ACCESS_READ);
}

/* ---- Edges */

/* Whether the worker that gets `to` can itself make it wait for `from`. */
static bool worker_can_order(const command *from, const command *to) {
  if (from->stage != STAGE_SENT || from->holds_dependents || from->is_recalled || !to->kind->send)
    return false;
  const site *destination = to->site ? to->site : lane_site(to->lane);
  return destination && destination->at.worker == from->site->at.worker;
}

static void set_blocks(edge *self, bool blocks) {
  if (self->blocks == blocks) return;
  self->blocks = blocks;
  if (blocks) {
    self->to->blockers++;
  } else if (--self->to->blockers == 0) {
    command_reconsider(self->to);
  }
}

void edge_review(edge *self) {
  set_blocks(self, self->is_strict || !worker_can_order(self->from, self->to));
}

static void inherit_outcome(const command *from, command *to, edge_kind kind, bool is_program) {
  if (from->times.end_ns > to->times.earliest_ns) to->times.earliest_ns = from->times.end_ns;
  if (kind == EDGE_NEEDS && from->failure != CL_SUCCESS) {
    /* The program knows nothing of the edges that bring its bytes, so it gets the cause's code. */
    cl_int status = is_program ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : from->failure;
    if (from->cause) fault_assign(&to->cause, from->cause);
    command_set_failure(to, status, from->is_fault);
  }
}

static void add_edge(command *from, command *to, edge_kind kind, bool is_program) {
  if (from->stage == STAGE_COMPLETE) {
    inherit_outcome(from, to, kind, is_program);
    return;
  }
  edge *added = malloc(sizeof *added);
  if (!added) {
    command_fail_for_memory(to);
    return;
  }
  *added = (edge){.from = object_retain(from), .to = to, .kind = kind, .is_program = is_program};
  list_append(&from->dependents, &added->in_dependents);
  list_append(&to->dependencies, &added->in_dependencies);
  edge_review(added);
}

void command_add_edge(command *from, command *to, edge_kind kind) {
  add_edge(from, to, kind, false);
}

void command_add_program_edge(command *from, command *to, edge_kind kind) {
  add_edge(from, to, kind, true);
}

void edge_remove(edge *self) {
  set_blocks(self, false);
  list_remove(&self->in_dependents);
  list_remove(&self->in_dependencies);
  object_release(self->from);
  free(self);
}

void edge_pass_on(edge *self) {
  inherit_outcome(self->from, self->to, self->kind, self->is_program);
  command_reconsider(self->to);
  edge_remove(self);
}

bool command_await_all(command *waiting) {
  LIST_EACH(node, &waiting->dependencies) {
    edge *dependency = LIST_ITEM(node, edge, in_dependencies);
    dependency->is_strict = true;
    set_blocks(dependency, true);
  }
  return waiting->blockers > 0;
}

/* ---- Progress */

void command_reconsider(command *self) {
  /* One that waits at the gate or in a backlog leaves that only to fail. */
  if (self->failure != CL_SUCCESS) list_remove(&self->in_line);
  if (list_is_empty(&self->in_line)) list_append(&ready, &self->in_line);
}

command *command_take_ready(void) {
  list *first = list_pop(&ready);
  return first ? LIST_ITEM(first, command, in_line) : NULL;
}

void command_start(command *self) { command_reconsider(object_retain(self)); }

void command_set_planned(command *self) {
  self->stage = STAGE_PLANNED;
  self->site = object_retain(lane_site(self->lane));
  placement_begin_work();
  if (!lane_bind(self->lane)) command_fail_for_memory(self);
  /* It may have been bound for another worker when its edges were made. */
  LIST_EACH(node, &self->dependencies) { edge_review(LIST_ITEM(node, edge, in_dependencies)); }
}

void command_set_failure(command *self, cl_int status, bool is_fault) {
  self->is_fault |= is_fault;
  if (is_fault && !self->cause) self->cause = fault_new();
  if (self->failure != CL_SUCCESS) return;
  self->failure = status;
  for (size_t i = 0; i < self->access_count; i++) {
    if (self->accesses[i].target) self->accesses[i].record->is_in_doubt = true;
  }
}

void command_fail(command *self, cl_int status, const char *reason) {
  if (self->failure == CL_SUCCESS) log_line(LOG_INFO, "a command failed (%d): %s", status, reason);
  command_set_failure(self, status, true);
}

void command_fail_for_memory(command *self) {
  command_fail(self, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
}

void command_end(command *self) {
  self->stage = STAGE_ENDED;
  command_reconsider(self);
}
