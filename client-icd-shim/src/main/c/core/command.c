#include "core/command.h"

#include <stdlib.h>

#include "core/callback.h"
#include "core/executable.h"
#include "microprogram/run.h"
#include "session/progress.h"

void command_release_resources(command *self) {
  if (self->hook) self->hook->on_release(self->hook);
  self->hook = NULL;
  if (self->work == WORK_LAUNCH && self->extra) {
    launch *call = self->extra;
    for (size_t i = 0; i < call->argument_count; i++) object_release(call->arguments[i].object);
    object_release(call->executable);
  }
  if (self->work == WORK_MICROPROGRAM && self->extra) micro_run_release(self);
  self->extra = NULL;
  for (size_t i = 0; i < self->access_count; i++) object_release(self->accesses[i].memory);
  self->access_count = 0;
  free(self->relay);
  self->relay = NULL;
  object_release(self->lane);
  self->lane = NULL;
}

static void destroy(void *event) {
  command *self = event;
  command_release_resources(self);
  /* Those of a user event that was never set. */
  for (list *node; (node = list_pop(&self->callbacks));) free(LIST_ITEM(node, callback, node));
  free(self->fault);
  object_release(self->queue);
  object_release(self->context);
  object_free(self);
}

const object_kind event_kind = {"event", CL_INVALID_EVENT, destroy};

command *command_new(cl_context context, lane *on, work_kind work, size_t most_accesses,
                     size_t extra_bytes) {
  if (!on && work != WORK_USER) return NULL;
  size_t extra_offset = sizeof(command) + most_accesses * sizeof(memory_access);
  command *self = object_new(&event_kind, extra_offset + extra_bytes);
  if (!self) return NULL;
  self->context = object_retain(context);
  self->lane = object_retain(on);
  self->work = work;
  self->status = CL_QUEUED;
  self->is_reported = true;
  self->extra = extra_bytes > 0 ? (char *)self + extra_offset : NULL;
  self->extra_size = extra_bytes;
  list_init(&self->callbacks);
  list_init(&self->in_queue);
  list_init(&self->dependencies);
  list_init(&self->dependents);
  list_init(&self->in_ready);
  list_init(&self->in_lane);
  list_init(&self->debts);
  return self;
}

void command_add_access(command *self, cl_mem memory, range bytes, access_kind kind) {
  memory_access *added = &self->accesses[self->access_count++];
  *added = (memory_access){self, object_retain(memory), bytes, kind, NULL, {0}};
  list_init(&added->in_replica);
}

void command_set_source(command *self, cl_mem handle, region source) {
  self->source = source;
  command_add_access(self, handle, region_bounds(&source), ACCESS_READ);
}

void command_set_target(command *self, cl_mem handle, region target) {
  self->target = target;
  command_add_access(self, handle, region_bounds(&target),
                     region_is_solid(&target) ? ACCESS_OVERWRITE : ACCESS_PATCH);
}

void command_set_status(command *self, cl_int status) {
  self->status = status;
  /* In the order of the states, whatever the order in which they were registered. */
  for (cl_int reached = CL_SUBMITTED; reached >= CL_COMPLETE && reached >= status; reached--) {
    LIST_EACH(node, &self->callbacks) {
      callback *waiting = LIST_ITEM(node, callback, node);
      if (waiting->status != reached) continue;
      if (status < 0) waiting->status = status;
      callback_make_due(waiting, self);
    }
  }
}

static bool is_complete(void *self) { return ((command *)self)->stage == STAGE_COMPLETE; }

void command_wait(command *self) { progress_wait(is_complete, self); }
