#include "graph/lane.h"

static void destroy(void *released) {
  lane *self = released;
  backend_free_queue(self->queue);
  object_release(self->site);
  object_release(self->part);
  object_free(self);
}

static const object_kind lane_kind = {"lane", CL_INVALID_COMMAND_QUEUE, destroy};

lane *lane_new(cl_device_id device, bool is_timed) {
  static uint64_t count;
  lane *self = object_new(&lane_kind, sizeof *self);
  if (!self) return NULL;
  self->part = device->parent ? object_retain(device) : NULL;
  self->device = device->parent ? device->shown : device;
  self->follows = placement_of(self->device);
  self->is_timed = is_timed;
  self->number = ++count;
  list_init(&self->backlog);
  return self;
}

lane *lane_new_on(site *where) {
  lane *self = lane_new(where->device, true);
  if (!self) return NULL;
  self->follows = NULL;
  self->site = object_retain(where);
  return self;
}

typedef struct {
  attachment base;
  lane *lane;
} service;

static void end_service(void *self) { object_release(((service *)self)->lane); }

lane *lane_for_service(cl_device_id device) {
  service *known = object_attach_once(device, end_service, sizeof *known);
  /* Timed, because a program's read may be sent to where its bytes are. */
  if (known && !known->lane) known->lane = lane_new(device, true);
  return known ? known->lane : NULL;
}

bool lane_bind(lane *self) {
  site *now = lane_site(self);
  if (self->queue && self->site == now) return true;
  object_retain(now);
  backend_free_queue(self->queue);
  object_release(self->site);
  self->site = now;
  self->queue = backend_make_queue(now->at, self->part ? self->part->part : NULL, self->is_timed);
  return self->queue;
}
