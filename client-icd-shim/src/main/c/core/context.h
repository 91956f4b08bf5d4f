/* Contexts exist only here. Each device has one native context in its worker, which serves all. */
#ifndef CLPOOL_CORE_CONTEXT_H
#define CLPOOL_CORE_CONTEXT_H

#include "core/device.h"

/* A device as one context uses it. It stays with its first session, even if that is lost. */
typedef struct {
  cl_device_id device;
  /* NULL until the device is first needed. */
  session *session;
  /* For transfers that belong to no queue of this device. NULL until one is needed. */
  struct lane *service_lane;
  /* The kernels that compare and merge the parts of a split launch. */
  struct executable *fuse_tools;
  bool tried_fuse_tools;
} seat;

struct _cl_context {
  object base;
  cl_context_properties *properties;
  size_t properties_size;
  list end_callbacks;
  /* The seats of the devices that the program sees come first, then other fused members'. */
  cl_uint device_count;
  cl_uint seat_count;
  seat seats[];
};

extern const object_kind context_kind;

/* The devices and properties are checked. Lets go of the lock, to reach one of the nodes. */
cl_int context_create(const cl_device_id *devices, cl_uint count,
                      const cl_context_properties *properties, size_t properties_size,
                      cl_context *created);

/* NULL if the device is not one of the context's. */
seat *context_seat(cl_context self, cl_device_id device);

/* The largest memory object that some device of the context takes. */
size_t context_most_allocation(cl_context self, cl_mem_flags flags);

bool context_has_images(cl_context self);

/* Gives the seat its session, and fails if that is lost. Lets go of the lock. */
cl_int seat_connect(seat *self);

static inline bool seat_is_alive(const seat *self) {
  return self->session && self->session->state != SESSION_LOST;
}

static inline uint32_t seat_device_index(const seat *self) { return self->device->leased->index; }

/* The ids that an object has on the devices that used it. */
typedef struct remote {
  struct remote *next;
  const seat *seat;
  uint64_t id;
} remote;

/* Zero if there is none. */
uint64_t remote_find(const remote *remotes, const seat *where);

/* A new id, which the caller creates on the worker. Zero if memory ran out. */
uint64_t remote_add(remote **remotes, const seat *where);

void remote_release_all(remote **remotes);

#endif
