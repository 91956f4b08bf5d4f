#include "objects/context.h"

#include <stdlib.h>
#include <string.h>

#include "objects/callback.h"
#include "util/refusal.h"
#include "util/sizes.h"

static void destroy(void *context) {
  cl_context self = context;
  if (callback_announce_end(&self->end_callbacks, self)) return;
  free(self->properties);
  free(self->has_lost);
  device_list_clear(&self->named);
  object_free(self);
}

const object_kind context_kind = {"context", CL_INVALID_CONTEXT, destroy};

cl_context context_new(const cl_device_id *devices, cl_uint count,
                       const cl_context_properties *properties) {
  size_t most = the_platform.device_count;
  cl_context self = object_new(&context_kind, sizeof *self + most * sizeof(cl_device_id));
  if (!self) return NULL;
  list_init(&self->end_callbacks);
  for (cl_uint i = 0; i < count; i++) {
    /* The specification has duplicates ignored. */
    cl_device_id whole = device_root(devices[i]);
    if (!context_has(self, whole)) self->devices[self->device_count++] = whole;
  }
  self->shown_count = self->device_count;
  for (cl_uint i = the_platform.shown_count; i < most; i++) {
    cl_device_id hidden = the_platform.devices[i];
    if (context_has(self, hidden->shown)) self->devices[self->device_count++] = hidden;
  }
  size_t length = 0;
  while (properties && properties[length] != 0) length += 2;
  size_t properties_size = properties ? (length + 1) * sizeof *properties : 0;
  self->has_lost = calloc(most + 1, sizeof(bool));
  self->properties = properties_size > 0 ? malloc(properties_size) : NULL;
  if (!device_list_fill(&self->named, devices, count) || !self->has_lost ||
      (properties_size > 0 && !self->properties)) {
    object_release(self);
    return NULL;
  }
  if (properties_size > 0) memcpy(self->properties, properties, properties_size);
  self->properties_size = properties_size;
  return self;
}

cl_uint context_index(cl_context self, cl_device_id device) {
  cl_uint index = 0;
  while (index < self->device_count && self->devices[index] != device) index++;
  return index;
}

bool context_includes(cl_context self, cl_device_id handle) {
  if (!object_is(handle, &device_kind)) return false;
  while (handle && !device_list_has(&self->named, handle)) handle = handle->parent;
  return handle;
}

cl_int context_check_usable(cl_context self, cl_device_id device) {
  if (!context_has_lost(self, device)) return CL_SUCCESS;
  return REFUSE(CL_OUT_OF_RESOURCES, "this context lost work with the device's worker");
}

size_t context_most_allocation(cl_context self, cl_mem_flags flags) {
  size_t most = 0;
  for (cl_uint i = 0; i < self->device_count; i++) {
    most = size_max(most, device_most_allocation(self->devices[i], flags));
  }
  return most;
}

uint64_t context_most(cl_context self, cl_device_info name) {
  uint64_t most = 0;
  for (cl_uint i = 0; i < self->device_count; i++) {
    most = size_max(most, device_number(self->devices[i], name));
  }
  return most;
}
