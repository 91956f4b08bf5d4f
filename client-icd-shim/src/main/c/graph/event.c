#include "graph/event.h"

#include <stdlib.h>

#include "objects/callback.h"

static void destroy(void *event) {
  cl_event self = event;
  /* Those of a user event that was never set. */
  for (list *node; (node = list_pop(&self->callbacks));) free(LIST_ITEM(node, callback, node));
  object_release(self->command);
  object_free(self);
}

const object_kind event_kind = {"event", CL_INVALID_EVENT, destroy};

cl_event event_new(command *subject, cl_command_type type) {
  cl_event self = object_new(&event_kind, sizeof *self);
  if (!self) return NULL;
  self->command = object_retain(subject);
  self->type = type;
  self->status = CL_QUEUED;
  list_init(&self->callbacks);
  return object_publish(self) == CL_SUCCESS ? self : NULL;
}

void event_set_status(cl_event self, cl_int status) {
  if (!self) return;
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

bool event_complete_early(cl_event self) {
  static const command_kind kind = {.name = "stand-in"};
  command *real = self->command;
  command *stand_in = command_new(&kind, sizeof *stand_in, real->context, NULL, 0);
  if (!stand_in) return false;
  stand_in->stage = STAGE_COMPLETE;
  stand_in->queue = object_retain(real->queue);
  self->command = stand_in;
  event_set_status(self, CL_COMPLETE);
  real->event = NULL;
  object_release(self);
  object_release(real);
  return true;
}

cl_event event_new_for_user(cl_context context) {
  static const command_kind user_kind = {.name = "user event"};
  command *subject = command_new(&user_kind, sizeof *subject, context, NULL, 0);
  cl_event self = subject ? event_new(subject, CL_COMMAND_USER) : NULL;
  event_set_status(self, CL_SUBMITTED);
  object_release(subject);
  return self;
}

void event_end_for_user(cl_event self, cl_int status) {
  self->command->event = object_retain(self);
  self->command->failure = status;
  command_start(self->command);
  command_end(self->command);
}
