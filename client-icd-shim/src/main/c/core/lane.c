#include "core/lane.h"

static list all = LIST_OF(all);

static void destroy(void *released) {
  lane *self = released;
  session_post_release(self->seat->session, self->id);
  list_remove(&self->in_all);
  object_free(self);
}

static const object_kind lane_kind = {"lane", CL_INVALID_COMMAND_QUEUE, destroy};

lane *lane_create(seat *where, bool profiling) {
  lane *self = object_new(&lane_kind, sizeof *self);
  if (!self) return NULL;
  self->seat = where;
  self->id = session_new_id();
  list_init(&self->sent);
  list_init(&self->backlog);
  list_append(&all, &self->in_all);

  Clpool__CreateQueue create = CLPOOL__CREATE_QUEUE__INIT;
  create.id = self->id;
  create.device = seat_device_index(where);
  create.profiling = profiling;
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  message.kind_case = CLPOOL__TO_WORKER__KIND_CREATE_QUEUE;
  message.create_queue = &create;
  session_post(where->session, &message, NULL);
  return self;
}

lane *lane_for_service(seat *where) {
  /* With profiling, because a program's read may be sent to where its bytes are. */
  if (!where->service_lane) where->service_lane = lane_create(where, true);
  return where->service_lane;
}

list *lane_all(void) { return &all; }
