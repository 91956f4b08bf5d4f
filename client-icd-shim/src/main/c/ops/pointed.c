#include "ops/pointed.h"

#include "graph/scheduler.h"
#include "ops/copy.h"
#include "ops/host_array.h"
#include "ops/submit.h"
#include "ops/transfer.h"

/* ---- Copies */

typedef struct {
  command base;
  host_box from;
  host_box to;
} host_copy;

static void plan_host_copy(command *base) {
  host_copy *self = (host_copy *)base;
  if (command_await_all(base) || host_array_holds_back(base, &self->from) ||
      host_array_holds_back(base, &self->to) || base->failure != CL_SUCCESS) {
    return;
  }
  host_box_copy(&self->from, &self->to);
  command_end(base);
}

static command *new_host_copy(cl_context context, lane *on, host_box from, host_box to) {
  static const command_kind kind = {.name = "copy", .plan = plan_host_copy};
  host_copy *self = command_new(&kind, sizeof *self, context, on, 2);
  if (!self) return NULL;
  self->from = from;
  self->to = to;
  command_keep_host(&self->base, from.base);
  command_keep_host(&self->base, to.base);
  return &self->base;
}

static region region_at(const allocation *in, host_box place) {
  return region_of_buffer(in->root, allocation_offset(in, place.base), place.shape);
}

command *pointed_new_copy(cl_context context, lane *on, void *to, const void *from, size_t size) {
  host_box source = {(uint8_t *)from, box_of_bytes(size)};
  host_box target = {to, box_of_bytes(size)};
  const allocation *left = allocation_at(context, from);
  const allocation *entered = allocation_at(context, to);
  if (left && entered) {
    return copy_new(on, left->root, region_at(left, source), entered->root,
                    region_at(entered, target));
  }
  const allocation *one = left ? left : entered;
  if (!one || (one->is.kind & ALLOCATIONS_FOLLOWED)) {
    return new_host_copy(context, on, source, target);
  }
  return left ? transfer_new_read(on, one->root, region_at(one, source), target)
              : transfer_new_write(on, one->root, region_at(one, target), source);
}

/* ---- Freeing */

static void free_all(command *self) {
  for (size_t i = 0; self->stage == STAGE_COMPLETE && i < self->access_count; i++) {
    cl_mem root = self->accesses[i].memory;
    if (root->base.program_references > 0) allocation_free(root->allocation);
  }
}

command *pointed_new_free(cl_context context, lane *on, void *const *pointers, size_t count) {
  static const command_kind kind = {
      .name = "marker", .plan = command_set_planned, .send = marker_send, .release = free_all};
  command *self = command_new(&kind, sizeof *self, context, on, count);
  for (size_t i = 0; self && i < count; i++) command_keep_host(self, pointers[i]);
  return self;
}

static bool uses(const command *user, const void *root) {
  for (size_t i = 0; i < user->access_count; i++) {
    if (user->accesses[i].memory->root == root && !user->accesses[i].is_presumed) return true;
  }
  return false;
}

void pointed_free_and_wait(allocation *freed) {
  cl_mem root = object_retain(freed->root);
  /* First, so that no further launch reaches it. */
  allocation_free(freed);
  for (command *user; (user = object_retain(queues_find(root->context, uses, root)));) {
    scheduler_wait(user);
    object_release(user);
  }
  object_release(root);
}
