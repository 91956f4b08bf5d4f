/* Sub-devices. The node's driver says what a partition gives. */
#include "api/call.h"
#include "fuse/group.h"

/* Bounds the reading of a list that has no end. */
enum { MOST_PROPERTIES = 1 << 12 };

typedef struct {
  cl_device_id parent;
  partition next;
  cl_uint room;
  cl_device_id *made;
} division;

static cl_int measure(const cl_device_partition_property *properties, size_t *count) {
  if (!properties || properties[0] == 0) return REFUSE(CL_INVALID_VALUE, "no partition is named");
  *count = 3;
  if (properties[0] != CL_DEVICE_PARTITION_BY_COUNTS) return CL_SUCCESS;
  while (*count < MOST_PROPERTIES && properties[*count - 2] != 0) ++*count;
  if (*count < MOST_PROPERTIES) return CL_SUCCESS;
  return REFUSE(CL_INVALID_DEVICE_PARTITION_COUNT, "the list has too many counts");
}

static cl_int take_part(void *owner, property_list answers) {
  division *self = owner;
  if (self->made) {
    if (self->next.index == self->room) {
      return REFUSE(CL_INVALID_VALUE, "the partition has more than %u sub-devices", self->room);
    }
    cl_device_id part = device_new_part(self->parent, &self->next, answers);
    if (!part) return OUT_OF_MEMORY();
    TRY(object_hand_out(part, CL_SUCCESS, (void *)&self->made[self->next.index]));
  }
  self->next.index++;
  return CL_SUCCESS;
}

cl_int clCreateSubDevices(cl_device_id in_device, const cl_device_partition_property *properties,
                          cl_uint num_devices, cl_device_id *out_devices,
                          cl_uint *num_devices_ret) {
  API_CALL();
  TRY(object_check(in_device, &device_kind));
  if (fuse_is_fused(in_device) || device_number(in_device, CL_DEVICE_PARTITION_PROPERTIES) == 0) {
    return REFUSE(CL_INVALID_VALUE, "the device cannot be divided");
  }
  division self = {
      in_device,
      {.of = in_device->part, .properties = (cl_device_partition_property *)properties},
      num_devices,
      out_devices};
  TRY(measure(properties, &self.next.property_count));
  site *where = NULL;
  TRY(placement_enter(NULL, in_device->shown, &where));
  cl_int status = backend_partition(where->at, &self.next, take_part, &self);
  placement_leave(where);
  for (cl_uint i = 0; status != CL_SUCCESS && out_devices && i < self.next.index; i++) {
    object_release_for_program(out_devices[i], &device_kind);
  }
  if (status == CL_SUCCESS && num_devices_ret) *num_devices_ret = self.next.index;
  return status;
}

/* Whole devices are not counted. */
cl_int clRetainDevice(cl_device_id device) {
  API_CALL();
  TRY(object_check(device, &device_kind));
  return device->parent ? object_retain_for_program(device, &device_kind) : CL_SUCCESS;
}

cl_int clReleaseDevice(cl_device_id device) {
  API_CALL();
  TRY(object_check(device, &device_kind));
  return device->parent ? object_release_for_program(device, &device_kind) : CL_SUCCESS;
}
