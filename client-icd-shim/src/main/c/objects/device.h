/* The platform and its devices, as the program sees them wherever they run. All but sub-devices
 * live as long as the process. */
#ifndef CLPOOL_OBJECTS_DEVICE_H
#define CLPOOL_OBJECTS_DEVICE_H

#include "backend/facts.h"
#include "objects/object.h"

struct _cl_platform_id {
  object base;
  /* Those that the program sees come first, then those that stand behind one of them. */
  cl_device_id *devices;
  cl_uint shown_count;
  cl_uint device_count;
};

struct _cl_device_id {
  object base;
  const device_facts *facts;
  /* What the program sees in its place: itself, or an earlier device that stands for both. */
  cl_device_id shown;
  /* A sub-device's: the device that it divides, retained, and how. It is only a handle. What is
   * made for it is made for `shown`, the whole device, and only its queues tell the two apart. */
  cl_device_id parent;
  partition *part;
  /* The executables that were made for it. */
  list executables;
  /* Answers that every launch needs. The version is a cl_version. */
  cl_version version;
  size_t max_group_size;
  size_t max_item_sizes[3];
  cl_ulong local_memory_size;
  size_t most_allocation;
  size_t base_alignment;
  bool has_32_bit_addresses;
};

extern struct _cl_platform_id the_platform;
extern const object_kind device_kind;

/* The facts must last. False if memory ran out. */
bool platform_set_devices(const device_facts *facts, size_t count);

/* An unpublished sub-device, with a copy of the answers in which it differs from its parent. NULL
 * if memory ran out. */
cl_device_id device_new_part(cl_device_id parent, const partition *part, property_list answers);

/* The whole device, if the handle is a sub-device; else the handle, which may be any value. */
cl_device_id device_root(cl_device_id handle);

/* Devices as a program named them, each once and retained. */
typedef struct {
  cl_uint count;
  cl_device_id *all;
} device_list;

/* False if memory ran out. */
bool device_list_fill(device_list *self, const cl_device_id *devices, cl_uint count);
void device_list_clear(device_list *self);
bool device_list_has(const device_list *self, cl_device_id device);

/* NULL, or zero, if the device has no such answer. */
const blob *device_property(cl_device_id device, cl_device_info name);
uint64_t device_number(cl_device_id device, cl_device_info name);

bool device_has_extension(cl_device_id device, const char *name);
bool device_has_type(cl_device_id device, cl_device_type wanted);

/* Intel's flag for a buffer that may pass CL_DEVICE_MAX_MEM_ALLOC_SIZE. */
#define UNRESTRICTED_SIZE ((cl_mem_flags)1 << 23)

/* The largest object with these flags that the device takes. */
size_t device_most_allocation(cl_device_id device, cl_mem_flags flags);

/* The device's formats for this kernel access and image type, as an array of cl_image_format. */
blob device_image_formats(cl_device_id device, cl_mem_flags access, cl_mem_object_type type);
bool device_supports_format(cl_device_id device, cl_mem_flags access, cl_mem_object_type type,
                            cl_image_format format);

/* `extent` is in the coordinates of an origin. */
bool device_fits_image(cl_device_id device, cl_mem_object_type type, const size_t extent[3]);

#endif
