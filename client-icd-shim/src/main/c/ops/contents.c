#include "ops/contents.h"

#include "graph/scheduler.h"
#include "ops/host_array.h"
#include "ops/reuse.h"
#include "ops/transfer.h"
#include "util/lock.h"
#include "util/refusal.h"
#include "util/sizes.h"

/* With one device, larger first contents go to it at once, and are not copied here first. */
#define KEPT_CONTENTS_UP_TO MIB
#define SHARED_FROM (128 * KIB)

static cl_int upload_now(cl_mem root, uint8_t *contents) {
  region all = region_of_all(root);
  lane *on = lane_for_service(root->context->devices[0]);
  cl_int status =
      scheduler_run_one(transfer_new_write(on, root, all, region_in_host(&all, contents)));
  return status == CL_SUCCESS ? status : REFUSE(status, "the first contents were not taken");
}

static cl_int take_contents(record *self, uint8_t *contents) {
  cl_mem root = self->root;
  if ((root->flags & CL_MEM_USE_HOST_PTR) && host_array_is_expected(root->context)) {
    self->is_host_kept = true;
    return host_array_start(root, contents) && replica_allocate(&self->on_host) ? CL_SUCCESS
                                                                                : OUT_OF_MEMORY();
  }
  if (root->flags & CL_MEM_USE_HOST_PTR) {
    self->on_host.bytes = contents;
    self->is_host_borrowed = self->is_host_kept = true;
  } else if (root->context->device_count == 1 && root->size > KEPT_CONTENTS_UP_TO) {
    return upload_now(root, contents);
  } else {
    if (!replica_allocate(&self->on_host)) return OUT_OF_MEMORY();
    /* The program's last row need not have its padding. */
    region all = region_of_all(root);
    size_t span = box_span(region_in_host(&all, contents).shape);
    call *current = lock_release();
    memcpy(self->on_host.bytes, contents, span);
    lock_acquire(current);
  }
  record_note_host_write(self, root->bytes);
  return self->is_untracked ? OUT_OF_MEMORY() : CL_SUCCESS;
}

cl_int contents_publish(cl_mem self, void *host_pointer, cl_mem *created) {
  cl_int status = self->parent || record_start(self) ? CL_SUCCESS : OUT_OF_MEMORY();
  if (status == CL_SUCCESS && host_pointer) status = take_contents(record_of(self), host_pointer);
  return object_hand_out(self, status, created);
}

/* With one device on this host, the worker's own storage can be where maps point. */
static void try_sharing(record *self) {
  cl_mem root = self->root;
  if (root->context->device_count != 1 || memory_is_image(root) || root->size < SHARED_FROM) return;
  /* A write that has returned must not land on what the program stores there. */
  reuse_await_unseen(root);
  placement_await_pause();
  site *where = placement_of(root->context->devices[0])->site;
  if (!where || !where->at.worker->shares_memory ||
      placement_enter(root->context, where->device, &where) != CL_SUCCESS) {
    return;
  }
  uint64_t id = record_replica_on(self, where) ? site_object_id(where, root) : 0;
  shared_memory *shared = id ? backend_share_buffer(where->at.worker, id, root->size) : NULL;
  if (shared && !self->on_host.bytes) {
    self->shared = shared;
    self->shared_with = site_is_gone(where) ? NULL : where;
    self->on_host.bytes = shared->bytes;
  } else if (shared) {
    backend_unshare(shared);
  }
  placement_leave(where);
}

cl_int contents_prepare_for_map(cl_mem root) {
  record *self = record_of(root);
  self->is_host_kept = true;
  if (!self->on_host.bytes) try_sharing(self);
  return replica_allocate(&self->on_host) ? CL_SUCCESS : OUT_OF_MEMORY();
}

uint8_t *contents_address(cl_mem root) {
  uint8_t *array = host_array_bytes(root);
  return array ? array : record_of(root)->on_host.bytes;
}
