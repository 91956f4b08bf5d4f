#include "ops/allocate.h"

#include "ops/host_array.h"
#include "util/pages.h"
#include "util/refusal.h"

/* How many of a driver's addresses are tried, as this process may have something at each. */
enum { MOST_TRIES = 8 };

static void end_allocation(void *ended) {
  const allocation *self = ended;
  if (self->address != 0)
    pages_unmap(self->address, self->anchor ? self->is.size : pages_slots_for(self->is.size));
  object_release(self->is.device);
}

/* Where drivers pick addresses, no two devices have the same. So an allocation that names no device
 * goes to the one that the program most likely uses. */
static cl_device_id likely_user(cl_context context) {
  cl_command_queue newest = queues_newest(context);
  cl_device_id device = newest ? newest->lane->device->shown : context->devices[0];
  for (cl_uint i = 0; i < context->shown_count && device->facts->addressing == ADDRESSING_NONE;
       i++) {
    device = context->devices[i];
  }
  return device;
}

static bool is_open(const allocation *self) { return self->is.kind != ALLOCATION_DEVICE; }

static cl_int take_drivers_address(allocation *self, site *where) {
  uint64_t ids[MOST_TRIES];
  size_t unfit = 0;
  cl_int status = CL_SUCCESS;
  /* Each that is unfit is kept for now, so that the driver offers another. */
  for (uintptr_t address = 0; unfit < MOST_TRIES; unfit++) {
    status = backend_allocate_shared(where->at, self->is.size, self->is.alignment, &ids[unfit],
                                     &address);
    if (status != CL_SUCCESS) break;
    if (address == 0 || !pages_map_at(address, self->is.size, is_open(self))) continue;
    self->address = address;
    self->anchored_id = site_remember(where, self->root, ids[unfit]);
    break;
  }
  while (unfit > 0) backend_release(where->at.worker, ids[--unfit]);
  if (status != CL_SUCCESS || self->anchored_id != 0) return status;
  return REFUSE(CL_OUT_OF_RESOURCES, "this process has no room at the addresses of the driver");
}

static cl_int take_own_address(allocation *self) {
  self->address = pages_map_anywhere(pages_slots_for(self->is.size), is_open(self));
  if (self->address != 0) return CL_SUCCESS;
  return REFUSE(CL_OUT_OF_HOST_MEMORY, "this process has no addresses left for %zu bytes",
                self->is.size);
}

/* A followed one is an array with a twin. A coarse-grained one's pages are where its maps point. */
static bool start_record(const allocation *self) {
  if (!record_start(self->root)) return false;
  record *of = record_of(self->root);
  of->is_host_kept = is_open(self);
  if (self->is.kind & ALLOCATIONS_FOLLOWED) {
    return host_array_start(self->root, pointer_at(self->address)) &&
           replica_allocate(&of->on_host);
  }
  of->is_host_borrowed = is_open(self);
  if (is_open(self)) of->on_host.bytes = pointer_at(self->address);
  return true;
}

/* `where` is its anchor's site, or NULL. */
static cl_int make(cl_context context, allocation_wish wish, site *where, void **pointer) {
  cl_mem_flags flags =
      CL_MEM_READ_WRITE | (wish.kind & ALLOCATIONS_FOLLOWED ? CL_MEM_USE_HOST_PTR : 0);
  cl_mem root = memory_new(context, CL_MEM_OBJECT_BUFFER, flags, NULL, 0, wish.size);
  if (!root) return OUT_OF_MEMORY();
  TRY(object_publish(root));
  allocation *self = root->allocation = object_attach(root, end_allocation, sizeof *self);
  cl_int status = self ? CL_SUCCESS : OUT_OF_MEMORY();
  if (self) {
    self->is = wish;
    object_retain(wish.device);
    self->root = root;
    self->anchor = where ? where->device : NULL;
    status = where ? take_drivers_address(self, where) : take_own_address(self);
    if (status == CL_SUCCESS && start_record(self) && allocation_enter(self)) {
      *pointer = pointer_at(self->address);
      return CL_SUCCESS;
    }
  }
  object_release_for_program(root, &memory_kind);
  return status == CL_SUCCESS ? OUT_OF_MEMORY() : status;
}

cl_int allocate(cl_context context, allocation_wish wish, void **pointer) {
  cl_device_id user = wish.device ? wish.device->shown : likely_user(context);
  site *where = NULL;
  if (user->facts->addressing == ADDRESSING_BY_DRIVER) TRY(placement_enter(context, user, &where));
  cl_int status = make(context, wish, where, pointer);
  if (where) placement_leave(where);
  return status;
}
