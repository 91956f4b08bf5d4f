#include "core/context.h"

#include <stdlib.h>
#include <string.h>

#include "core/callback.h"
#include "core/lane.h"
#include "core/refusal.h"
#include "util/sizes.h"

static void destroy(void *context) {
  cl_context self = context;
  if (callback_announce_end(&self->end_callbacks, self)) return;
  for (cl_uint i = 0; i < self->seat_count; i++) {
    object_release(self->seats[i].service_lane);
    object_release(self->seats[i].fuse_tools);
  }
  free(self->properties);
  object_free(self);
}

const object_kind context_kind = {"context", CL_INVALID_CONTEXT, destroy};

/* One node that answers is enough: the others are reached when their devices are first used, so a
 * dead one hides no other, and an unused one starts no worker. */
static cl_int connect_any(cl_context self) {
  for (cl_uint i = 0; i < self->seat_count; i++) {
    bool tried_node = false;
    for (cl_uint j = 0; j < i; j++) {
      const node *own = self->seats[i].device->node;
      /* A node that has answered may lack one device and have the next. */
      tried_node |= self->seats[j].device->node == own &&
                    !(own->session && own->session->state != SESSION_LOST);
    }
    if (!tried_node && seat_connect(&self->seats[i]) == CL_SUCCESS) return CL_SUCCESS;
  }
  return REFUSE(CL_DEVICE_NOT_AVAILABLE, "no node of these devices can be used");
}

cl_int context_create(const cl_device_id *devices, cl_uint count,
                      const cl_context_properties *properties, size_t properties_size,
                      cl_context *created) {
  size_t most_seats = 0;
  for (cl_uint i = 0; i < count; i++) {
    most_seats++;
    for (cl_device_id member = devices[i]->next_member; member; member = member->next_member) {
      most_seats++;
    }
  }
  cl_context self = object_new(&context_kind, sizeof *self + most_seats * sizeof(seat));
  if (!self) return OUT_OF_MEMORY();
  list_init(&self->end_callbacks);
  for (cl_uint i = 0; i < count; i++) {
    /* The specification has duplicates ignored. */
    if (!context_seat(self, devices[i])) self->seats[self->seat_count++].device = devices[i];
  }
  self->device_count = self->seat_count;
  for (cl_uint i = 0; i < self->device_count; i++) {
    for (cl_device_id member = self->seats[i].device->next_member; member;
         member = member->next_member) {
      self->seats[self->seat_count++].device = member;
    }
  }
  cl_int status = connect_any(self);
  if (status == CL_SUCCESS && properties_size > 0) {
    self->properties = malloc(properties_size);
    self->properties_size = properties_size;
    if (self->properties) {
      memcpy(self->properties, properties, properties_size);
    } else {
      status = OUT_OF_MEMORY();
    }
  }
  if (status != CL_SUCCESS) {
    object_release(self);
    return status;
  }
  TRY(object_publish(self));
  *created = self;
  return CL_SUCCESS;
}

seat *context_seat(cl_context self, cl_device_id device) {
  for (cl_uint i = 0; i < self->seat_count; i++) {
    if (self->seats[i].device == device) return &self->seats[i];
  }
  return NULL;
}

size_t context_most_allocation(cl_context self, cl_mem_flags flags) {
  size_t most = 0;
  for (cl_uint i = 0; i < self->seat_count; i++) {
    most = size_max(most, device_most_allocation(self->seats[i].device, flags));
  }
  return most;
}

bool context_has_images(cl_context self) {
  for (cl_uint i = 0; i < self->seat_count; i++) {
    if (device_number(self->seats[i].device, CL_DEVICE_IMAGE_SUPPORT)) return true;
  }
  return false;
}

cl_int seat_connect(seat *self) {
  if (!self->session) {
    session *opened = device_session(self->device);
    if (!self->session) self->session = opened;
  }
  if (seat_is_alive(self)) return CL_SUCCESS;
  return REFUSE(CL_OUT_OF_RESOURCES, "there is no session on node %s",
                self->device->node->leased->name);
}

uint64_t remote_find(const remote *remotes, const seat *where) {
  for (; remotes; remotes = remotes->next) {
    if (remotes->seat == where) return remotes->id;
  }
  return 0;
}

uint64_t remote_add(remote **remotes, const seat *where) {
  remote *added = malloc(sizeof *added);
  if (!added) return 0;
  *added = (remote){*remotes, where, session_new_id()};
  *remotes = added;
  return added->id;
}

void remote_release_all(remote **remotes) {
  while (*remotes) {
    remote *first = *remotes;
    *remotes = first->next;
    session_post_release(first->seat->session, first->id);
    free(first);
  }
}
