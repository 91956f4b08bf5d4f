#include "residency/placement.h"

#include <stdlib.h>

#include "residency/record.h"
#include "util/log.h"
#include "util/refusal.h"
#include "util/trace.h"

static size_t work_under_way;
static bool is_paused;

/* By the devices' slots. */
static placement *placements;

bool placement_start(void) {
  placements = calloc(the_platform.device_count + 1, sizeof *placements);
  for (cl_uint i = 0; placements && i < the_platform.device_count; i++) {
    placement_of(the_platform.devices[i])->device = the_platform.devices[i];
  }
  return placements;
}

placement *placement_of(cl_device_id device) { return &placements[device->facts->slot]; }

static void close_site(site *closing) {
  site_close(closing);
  record_abandon_site(closing);
  object_release(closing);
}

void placement_discard(site *unused) {
  worker *at = unused->at.worker;
  close_site(unused);
  if (!site_any_on(at, false)) backend_dismiss(at);
}

site *placement_prepare(cl_device_id device, bool is_patient, problem *why) {
  spot found;
  if (!backend_reach(device->facts->slot, is_patient, &found, why)) return NULL;
  site *opened = site_open(device, found);
  if (!opened) {
    problem_out_of_memory(why);
    return NULL;
  }
  opened->is_incoming = true;
  if (site_make_all_executables(opened, why)) return opened;
  placement_discard(opened);
  return NULL;
}

void placement_settle(placement *self, site *next) {
  if (self->site) close_site(self->site);
  self->site = next;
  if (next) next->is_incoming = false;
  if (next && trace_is_on()) {
    trace_name_track(self->device->base.serial, next->at.worker->node,
                     device_property(self->device, CL_DEVICE_NAME));
  }
  backend_notify();
}

static bool is_settled(void *waited_for) {
  const placement *self = waited_for;
  return self->site || !self->is_changing;
}

cl_int placement_reach(cl_device_id device, bool is_patient) {
  placement *self = placement_of(device);
  backend_wait(is_settled, self);
  if (self->site) return CL_SUCCESS;
  problem why;
  self->is_changing = true;
  placement_settle(self, placement_prepare(device, is_patient && !self->has_given_up, &why));
  self->is_changing = false;
  self->has_given_up = !self->site && (is_patient || self->has_given_up);
  if (self->site) return CL_SUCCESS;
  static problem logged;
  if (strcmp(why.text, logged.text) != 0) log_line(LOG_ERROR, "%s", why.text);
  logged = why;
  return REFUSE(CL_OUT_OF_RESOURCES, "%s", why.text);
}

void placement_forget(const worker *lost) {
  for (cl_uint i = 0; i < the_platform.device_count; i++) {
    placement *self = placement_of(the_platform.devices[i]);
    if (!self->site || self->site->at.worker != lost) continue;
    LIST_EACH(node, &self->device->executables) {
      executable *each = LIST_ITEM(node, executable, in_device);
      each->has_lost_state |= each->has_state;
    }
    placement_settle(self, NULL);
  }
}

void placement_begin_work(void) { work_under_way++; }

size_t placement_work_under_way(void) { return work_under_way; }

void placement_pause(bool pauses) {
  is_paused = pauses;
  backend_notify();
}

bool placement_is_paused(void) { return is_paused; }

static bool is_running(void *unused) {
  (void)unused;
  return !is_paused;
}

void placement_await_pause(void) { backend_wait(is_running, NULL); }

cl_int placement_enter(cl_context context, cl_device_id device, site **entered) {
  if (context) TRY(context_check_usable(context, device));
  do {
    TRY(placement_reach(device, true));
    placement_await_pause();
  } while (!placement_of(device)->site);
  *entered = object_retain(placement_of(device)->site);
  placement_begin_work();
  return CL_SUCCESS;
}

void placement_leave(site *entered) {
  work_under_way--;
  if (is_paused) backend_notify();
  object_release(entered);
}
