#include "ops/transfer.h"

#include "ops/foresight.h"
#include "ops/planning.h"
#include "ops/reuse.h"
#include "ops/sparse.h"
#include "util/lock.h"

static void plan_read(command *self) {
  crossing *read = (crossing *)self;
  if (plan_is_held_back(self, &read->host) || reuse_serves(read)) return;
  read_plan(self);
  reuse_note_read(read);
}

static const command_kind read_kind = {.name = "read",
                                       .plan = plan_read,
                                       .send = crossing_send_read,
                                       .describe = crossing_describe,
                                       .can_come_back = true};

command *transfer_new_read(lane *on, cl_mem handle, region source, host_box target) {
  lock_call()->bytes += box_packed_size(target.shape);
  foresight_note_read(&source);
  return read_new(&read_kind, on, handle, source, target);
}

static void plan_map(command *self) {
  crossing *read = (crossing *)self;
  if (plan_is_held_back(self, &read->host)) return;
  if (sparse_has_begun(self)) {
    sparse_plan_map(read);
  } else if (record_host_is_current(self->accesses[0].record, self->accesses[0].bytes)) {
    plan_needless(self);
  } else if (!sparse_suits(self, &read->part)) {
    plan_read(self);
  } else if (!reuse_serves(read)) {
    sparse_plan_map(read);
  }
}

command *transfer_new_map(lane *on, cl_mem handle, region source) {
  static const command_kind kind = {
      .name = "read", .plan = plan_map, .send = crossing_send_read, .describe = crossing_describe};
  lock_call()->bytes += region_packed_size(&source);
  foresight_note_read(&source);
  return read_new(&kind, on, handle, source,
                  region_in_host(&source, record_of(handle)->on_host.bytes));
}

static void plan_whole(crossing *self) {
  if (reuse_is_repeat(&self->base, &self->part, &self->host)) {
    self->base.accesses[0].kind = ACCESS_READ;
    plan_needless(&self->base);
  } else {
    reuse_plan_write(&self->base, &self->part, &self->host);
  }
}

static void plan_write(command *base) {
  crossing *self = (crossing *)base;
  if (!plan_is_held_back(base, &self->host)) plan_whole(self);
}

static command *new_write(const command_kind *kind, lane *on, cl_mem handle, region target,
                          host_box source) {
  crossing *self = command_new(kind, sizeof *self, handle->context, on, 2);
  if (!self) return NULL;
  lock_call()->bytes += box_packed_size(source.shape);
  self->part = target;
  self->host = source;
  command_add_write(&self->base, handle, &target);
  command_keep_host(&self->base, source.base);
  return &self->base;
}

command *transfer_new_write(lane *on, cl_mem handle, region target, host_box source) {
  static const command_kind kind = {.name = "write",
                                    .plan = plan_write,
                                    .send = crossing_send_write,
                                    .describe = crossing_describe,
                                    .can_come_back = true};
  return new_write(&kind, on, handle, target, source);
}

/* Where maps point into the worker's own storage, a small map's bytes still come as a copy. They
 * must land before anything after the unmap changes them. */
static void plan_unmap(command *base) {
  crossing *self = (crossing *)base;
  if (plan_is_held_back(base, NULL)) return;
  if (base->accesses[0].kind == ACCESS_READ) {
    plan_needless(base);
  } else if (sparse_suits(base, &self->part)) {
    sparse_plan_unmap(base, &self->host);
  } else {
    plan_whole(self);
  }
  if (base->accesses[0].record->shared_with) command_await_all(base);
}

command *transfer_new_blank_map(lane *on, cl_context context) {
  static const command_kind kind = {.name = "marker", .plan = plan_needless, .send = marker_send};
  return command_new(&kind, sizeof(command), context, on, 0);
}

command *transfer_new_unmap(lane *on, cl_mem handle, region target, bool writes) {
  static const command_kind kind = {.name = "write",
                                    .plan = plan_unmap,
                                    .send = crossing_send_write,
                                    .describe = crossing_describe};
  static const command_kind idle_kind = {.name = "marker", .plan = plan_unmap, .send = marker_send};
  if (!writes) {
    crossing *self = command_new(&idle_kind, sizeof *self, handle->context, on, 1);
    /* No bytes, but the pointer stays good until the unmap is complete. */
    if (self) command_add_access(&self->base, handle, (range){0}, ACCESS_READ);
    return (command *)self;
  }
  return new_write(&kind, on, handle, target,
                   region_in_host(&target, record_of(handle)->on_host.bytes));
}
