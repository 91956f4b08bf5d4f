#include "ops/read.h"

#include "ops/arrival.h"
#include "ops/coherence.h"

command *read_new(const command_kind *kind, lane *on, cl_mem handle, region source,
                  host_box target) {
  crossing *self = command_new(kind, sizeof *self, handle->context, on, 2);
  if (!self) return NULL;
  self->part = source;
  self->host = target;
  command_add_access(&self->base, handle, region_bounds(&source), ACCESS_READ);
  command_keep_host(&self->base, target.base);
  return &self->base;
}

/* Bytes that are here do not go to a device, which may have no room, just to be read back. */
static void copy_from(const replica *holder, crossing *self) {
  if (command_await_all(&self->base)) return;
  host_box from = region_in_host(&self->part, holder->bytes);
  host_box_copy(&from, &self->host);
  command_end(&self->base);
}

static void redirect(command *read, replica *holder, lane *there) {
  object_release(read->lane);
  read->lane = object_retain(there);
  read->order.is_reported = true;
  follow_contents(read, holder, read->accesses[0].bytes);
  /* That lane serves other queues too, so nothing may wait in it. */
  command_await_all(read);
  command_set_planned(read);
}

void read_plan(command *read) {
  record *of = read->accesses[0].record;
  range bytes = read->accesses[0].bytes;
  const replica *own = record_find(of, lane_site(read->lane));
  replica *other = NULL;
  lane *there = NULL;
  if (own && range_set_covers(&own->valid, bytes)) {
    coherence_plan(read);
  } else if (record_host_is_current(of, bytes)) {
    copy_from(&of->on_host, (crossing *)read);
  } else if (range_set_covers(&of->parked.valid, bytes)) {
    copy_from(&of->parked, (crossing *)read);
  } else if ((other = record_find_reader(of, bytes)) &&
             (there = lane_for_service(other->site->device))) {
    redirect(read, other, there);
  } else {
    coherence_plan(read);
  }
}
