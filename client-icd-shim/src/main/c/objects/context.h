/* Contexts exist only here. Each device has one native context in its worker, which serves all. */
#ifndef CLPOOL_OBJECTS_CONTEXT_H
#define CLPOOL_OBJECTS_CONTEXT_H

#include "objects/device.h"

struct _cl_context {
  object base;
  cl_context_properties *properties;
  size_t properties_size;
  list end_callbacks;
  /* For each device, whether this context lost bytes or commands there. That is for good. */
  bool *has_lost;
  /* As the program gave them, which may be sub-devices. */
  device_list named;
  /* Whole devices. Those that the program sees come first, then those that stand behind one of
   * them. */
  cl_uint shown_count;
  cl_uint device_count;
  cl_device_id devices[];
};

extern const object_kind context_kind;

/* Unpublished. The devices and properties are checked. NULL if memory ran out. */
cl_context context_new(const cl_device_id *devices, cl_uint count,
                       const cl_context_properties *properties);

/* The device's place among the context's, or `device_count` if it is not one of them. */
cl_uint context_index(cl_context self, cl_device_id device);

static inline bool context_has(cl_context self, cl_device_id device) {
  return context_index(self, device) < self->device_count;
}

/* Whether a program's handle is one of the devices that it named, or a part of one. */
bool context_includes(cl_context self, cl_device_id handle);

static inline bool context_has_lost(cl_context self, cl_device_id device) {
  return self->has_lost[context_index(self, device)];
}

/* Refuses a device that it has lost. */
cl_int context_check_usable(cl_context self, cl_device_id device);

static inline bool context_has_hidden_devices(cl_context self) {
  return self->shown_count < self->device_count;
}

/* The largest memory object that some device of the context takes. */
size_t context_most_allocation(cl_context self, cl_mem_flags flags);

/* The largest of its devices' answers. */
uint64_t context_most(cl_context self, cl_device_info name);

#endif
