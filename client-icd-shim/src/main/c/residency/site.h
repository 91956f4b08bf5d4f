/* A device on one worker, and the objects that were made there. An object is made from its recipe
 * when it is first needed on a site, and is released there when either of the two ends. */
#ifndef CLPOOL_RESIDENCY_SITE_H
#define CLPOOL_RESIDENCY_SITE_H

#include "objects/executable.h"
#include "objects/memory.h"

typedef struct {
  object base;
  cl_device_id device;
  spot at;
  list in_open;
  list residents;
  /* The copies of memory that are here; see record.h. */
  list replicas;
  /* The device is moving here, and may yet stay where it is. */
  bool is_incoming;
} site;

/* NULL if memory ran out. */
site *site_open(cl_device_id device, spot at);

/* Releases all that was made there. */
void site_close(site *self);

static inline bool site_is_gone(const site *self) {
  return list_is_empty(&self->in_open) || self->at.worker->state == WORKER_LOST;
}

/* Whether a site on this worker is open. */
bool site_any_on(const worker *at, bool only_incoming);

/* The id of a cl_mem or cl_sampler. Zero if memory ran out. */
uint64_t site_object_id(site *self, void *wanted);

/* False if memory ran out. It points into the region. */
bool site_place_region(site *self, const region *from, placed_region *placed);

/* Takes over an object that was made there. Gives its id, or releases it and gives zero. */
uint64_t site_remember(site *self, void *made, uint64_t id);

/* The id of what was made there, or zero. */
uint64_t site_known_id(const site *self, const void *wanted);

/* An executable is made in two steps, so that devices build side by side. Both let go of the lock.
 * The first gives NULL after setting the status; the second gives the compiler's log, if asked. */
build_request *site_start_build(site *self, executable *wanted, cl_int *status);
cl_int site_finish_build(site *self, executable *wanted, build_request *started, char **log);

/* Both steps, unless it is there. */
cl_int site_make_executable(site *self, executable *wanted);

/* One of the device's executables that has kernels and is not there, or NULL. */
executable *site_missing_executable(const site *self);

/* Makes all of those. Lets go of the lock. */
bool site_make_all_executables(site *self, problem *why);

#endif
