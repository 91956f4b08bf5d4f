/* A line of commands that a device runs in order. It follows its device from site to site. */
#ifndef CLPOOL_GRAPH_LANE_H
#define CLPOOL_GRAPH_LANE_H

#include "residency/placement.h"

typedef struct {
  object base;
  cl_device_id device;
  /* The sub-device that its commands are confined to, retained, or NULL. */
  cl_device_id part;
  /* NULL for a lane that stays on its site. */
  const placement *follows;
  bool is_timed;
  /* Its row in a trace. */
  uint64_t number;
  /* Where its last command was planned, retained, and its queue there. */
  site *site;
  backend_queue *queue;
  /* Commands that wait for room in that queue. */
  list backlog;
  /* The last of its commands that a worker is to hand back, or has. Not retained. */
  struct command *last_recalled;
} lane;

/* Both give NULL if memory ran out. The device may be a sub-device. */
lane *lane_new(cl_device_id device, bool is_timed);
lane *lane_new_on(site *where);

/* For transfers that belong to no queue. Not retained. NULL if memory ran out. */
lane *lane_for_service(cl_device_id device);

/* Where its next command would run, or NULL. */
static inline site *lane_site(const lane *self) {
  return self->follows ? self->follows->site : self->site;
}

/* Gives it a queue there. False if memory ran out. */
bool lane_bind(lane *self);

#endif
