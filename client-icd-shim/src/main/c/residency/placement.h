/* Where each device runs now. A device has no site until it is first needed, and none again after
 * it was parked or its worker was lost. */
#ifndef CLPOOL_RESIDENCY_PLACEMENT_H
#define CLPOOL_RESIDENCY_PLACEMENT_H

#include "residency/site.h"

typedef struct {
  cl_device_id device;
  /* Retained, or NULL. All the device's executables that have kernels are made there. */
  site *site;
  /* A thread is finding it a new site. */
  bool is_changing;
  /* A thread is at work for the commands that wait for it at the gate. */
  bool has_errand;
  /* Its node was waited for in vain, and is not waited for again until it has been reached. */
  bool has_given_up;
} placement;

/* Once the platform has its devices. False if memory ran out. */
bool placement_start(void);

placement *placement_of(cl_device_id device);

/* Gives the device a site, unless it has one. Lets go of the lock. */
cl_int placement_reach(cl_device_id device, bool is_patient);

/* For a move: reaches where the lease wants the device, and makes its executables there. Lets go of
 * the lock. The site is the caller's, to settle in or to discard. */
site *placement_prepare(cl_device_id device, bool is_patient, problem *why);
void placement_discard(site *unused);

/* Closes the device's site, and takes over this one, which may be NULL. */
void placement_settle(placement *self, site *next);

/* For a lost worker. */
void placement_forget(const worker *lost);

/* Commands that are planned, and questions to workers, are work under way. A move waits for all of
 * it to end, and no more starts while it has paused the process. */
void placement_begin_work(void);
size_t placement_work_under_way(void);
void placement_pause(bool pauses);
bool placement_is_paused(void);

/* Lets go of the lock. */
void placement_await_pause(void);

/* Reaches a device that the context, if any, has not lost, and begins work there. It lets go of the
 * lock only for a device without a site, or a pause: the caller must then have no work under way.
 */
cl_int placement_enter(cl_context context, cl_device_id device, site **entered);
void placement_leave(site *entered);

#endif
