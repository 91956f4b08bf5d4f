/* The platform and the devices of this process's lease. They live as long as the process. */
#ifndef CLPOOL_CORE_DEVICE_H
#define CLPOOL_CORE_DEVICE_H

#include "core/object.h"
#include "session/session.h"

typedef struct {
  const Clpool__LeasedNode *leased;
  /* The newest one, or NULL. */
  session *session;
  bool is_dialing;
  /* After a failed try, so that each of its devices does not wait for it in turn. */
  int64_t undialed_until_ns;
} node;

struct _cl_platform_id {
  object base;
  /* NULL until there is one. */
  const Clpool__Lease *lease;
  cl_device_id *devices;
  cl_uint device_count;
};

struct _cl_device_id {
  object base;
  node *node;
  const Clpool__LeasedDevice *leased;
  const Clpool__DeviceDescription *description;
  /* Answers that every launch needs. The version is a cl_version. */
  cl_version version;
  size_t max_group_size;
  size_t max_item_sizes[3];
  cl_ulong local_memory_size;
  size_t most_allocation;
  size_t base_alignment;
  bool has_32_bit_addresses;
  bool is_in_trace;
  /* The last session of which the user was told that it lacks this device. */
  const session *missed_by;

  /* The device that the program sees in its place: itself, unless it is fused with an earlier one.
   * See fuse/group.h. */
  cl_device_id face;
  bool is_fused;
  cl_device_id next_member;
  cl_device_id next_home;
};

extern struct _cl_platform_id the_platform;
extern const object_kind device_kind;

/* Gets the lease, unless an earlier call did. Call it without the lock. */
void platform_load_devices(void);

/* An answer from a list, or from the device's description. NULL if there is none. */
const ProtobufCBinaryData *property_find(Clpool__Property *const *properties, size_t count,
                                         cl_uint name);
const ProtobufCBinaryData *device_property(cl_device_id device, cl_device_info name);

/* The same for answers that are numbers of any width; zero if there is none. */
uint64_t property_number(const ProtobufCBinaryData *value);
uint64_t device_number(cl_device_id device, cl_device_info name);

bool device_has_type(cl_device_id device, cl_device_type wanted);

/* Intel's flag for a buffer that may pass CL_DEVICE_MAX_MEM_ALLOC_SIZE. */
#define UNRESTRICTED_SIZE ((cl_mem_flags)1 << 23)

/* The largest object with these flags that the device takes. */
size_t device_most_allocation(cl_device_id device, cl_mem_flags flags);

/* The device's formats for this kernel access and image type, as an array of cl_image_format. */
ProtobufCBinaryData device_image_formats(cl_device_id device, cl_mem_flags access,
                                         cl_mem_object_type type);
bool device_supports_format(cl_device_id device, cl_mem_flags access, cl_mem_object_type type,
                            cl_image_format format);

/* `extent` is in the coordinates of an origin. */
bool device_fits_image(cl_device_id device, cl_mem_object_type type, const size_t extent[3]);

/* The session on the device's node, a new one if the last was lost. Lets go of the lock. NULL after
 * a logged error, also if its worker cannot find the device. */
session *device_session(cl_device_id self);

#endif
