#include "objects/device.h"

#include <stdlib.h>
#include <string.h>

#include "util/sizes.h"

/* The platform keeps a reference to each whole device, so only a sub-device ends. */
static void destroy(void *released) {
  object_release(((cl_device_id)released)->parent);
  object_free(released);
}

const object_kind device_kind = {"device", CL_INVALID_DEVICE, destroy};

struct _cl_platform_id the_platform = {.base = {.dispatch = &api_dispatch}};

const blob *device_property(cl_device_id device, cl_device_info name) {
  return property_find(device->facts->properties, name);
}

uint64_t device_number(cl_device_id device, cl_device_info name) {
  return property_number(device->facts->properties, name);
}

bool device_has_extension(cl_device_id device, const char *name) {
  const blob *all = device_property(device, CL_DEVICE_EXTENSIONS);
  size_t length = strlen(name);
  for (size_t at = 0; all && at + length < all->len; at++) {
    uint8_t next = all->data[at + length];
    if ((at == 0 || all->data[at - 1] == ' ') && (next == ' ' || next == '\0') &&
        memcmp(all->data + at, name, length) == 0) {
      return true;
    }
  }
  return false;
}

bool device_has_type(cl_device_id device, cl_device_type wanted) {
  if ((cl_uint)wanted == CL_DEVICE_TYPE_ALL) return true;
  if ((wanted & CL_DEVICE_TYPE_DEFAULT) && device == the_platform.devices[0]) return true;
  return (device_number(device, CL_DEVICE_TYPE) & wanted & ~(cl_device_type)CL_DEVICE_TYPE_DEFAULT);
}

size_t device_most_allocation(cl_device_id device, cl_mem_flags flags) {
  bool is_lifted = (flags & UNRESTRICTED_SIZE) && device->facts->takes_unrestricted_size;
  return is_lifted ? device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE) : device->most_allocation;
}

blob device_image_formats(cl_device_id device, cl_mem_flags access, cl_mem_object_type type) {
  for (size_t i = 0; i < device->facts->format_count; i++) {
    const image_formats *listed = &device->facts->formats[i];
    if (listed->access == access && listed->type == type) return listed->formats;
  }
  return (blob){0};
}

bool device_supports_format(cl_device_id device, cl_mem_flags access, cl_mem_object_type type,
                            cl_image_format format) {
  blob formats = device_image_formats(device, access, type);
  for (size_t at = 0; at + sizeof format <= formats.len; at += sizeof format) {
    if (memcmp(formats.data + at, &format, sizeof format) == 0) return true;
  }
  return false;
}

bool device_fits_image(cl_device_id device, cl_mem_object_type type, const size_t extent[3]) {
  cl_device_info limits[3] = {CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT,
                              CL_DEVICE_IMAGE_MAX_ARRAY_SIZE};
  if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) limits[0] = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) limits[1] = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
  if (type == CL_MEM_OBJECT_IMAGE3D) {
    limits[0] = CL_DEVICE_IMAGE3D_MAX_WIDTH;
    limits[1] = CL_DEVICE_IMAGE3D_MAX_HEIGHT;
    limits[2] = CL_DEVICE_IMAGE3D_MAX_DEPTH;
  }
  for (size_t i = 0; i < 3; i++) {
    if (extent[i] > size_max(1, device_number(device, limits[i]))) return false;
  }
  return true;
}

/* From "OpenCL MAJOR.MINOR ...", which every version of the specification requires. */
static cl_version version_of(cl_device_id device) {
  const blob *text = device_property(device, CL_DEVICE_VERSION);
  if (!text || text->len < sizeof "OpenCL 1.2") return CL_MAKE_VERSION(1, 2, 0);
  return CL_MAKE_VERSION((cl_uint)(text->data[7] - '0'), (cl_uint)(text->data[9] - '0'), 0);
}

static cl_device_id new_device(const device_facts *facts) {
  cl_device_id device = object_new(&device_kind, sizeof *device);
  if (!device) return NULL;
  device->shown = device;
  device->facts = facts;
  list_init(&device->executables);
  device->version = version_of(device);
  device->max_group_size = device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  device->local_memory_size = device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
  device->has_32_bit_addresses = device_number(device, CL_DEVICE_ADDRESS_BITS) == 32;
  device->most_allocation = device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device->base_alignment = size_max(1, device_number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
  if (facts->takes_any_offset) device->base_alignment = 1;
  const blob *sizes = device_property(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  if (sizes && sizes->len > 0) {
    memcpy(device->max_item_sizes, sizes->data,
           size_min(sizes->len, sizeof device->max_item_sizes));
  }
  return object_publish(device) == CL_SUCCESS ? device : NULL;
}

bool platform_set_devices(const device_facts *facts, size_t count) {
  the_platform.devices = calloc(count + 1, sizeof(cl_device_id));
  for (size_t i = 0; the_platform.devices && i < count; i++) {
    the_platform.devices[i] = new_device(&facts[i]);
    if (!the_platform.devices[i]) return false;
  }
  if (the_platform.devices) the_platform.shown_count = the_platform.device_count = (cl_uint)count;
  return the_platform.devices;
}

/* One block holds this, all the answers, the partition's properties, and the new answers' bytes. */
typedef struct {
  struct _cl_device_id device;
  device_facts facts;
  partition part;
  property answers[];
} sub_device;

cl_device_id device_new_part(cl_device_id parent, const partition *part, property_list answers) {
  property_list inherited = parent->facts->properties;
  size_t count = answers.count + inherited.count;
  size_t list_size = part->property_count * sizeof *part->properties;
  size_t size = sizeof(sub_device) + count * sizeof(property) + list_size;
  for (size_t i = 0; i < answers.count; i++) size += answers.all[i].value.len;
  sub_device *self = object_new(&device_kind, size);
  if (!self) return NULL;
  self->part = *part;
  self->part.properties = memcpy(self->answers + count, part->properties, list_size);
  uint8_t *bytes = (uint8_t *)self->part.properties + list_size;
  for (size_t i = 0; i < answers.count; i++) {
    blob value = answers.all[i].value;
    if (value.len > 0) memcpy(bytes, value.data, value.len);
    self->answers[i] = (property){answers.all[i].name, {value.len, bytes}};
    bytes += value.len;
  }
  memcpy(self->answers + answers.count, inherited.all, inherited.count * sizeof(property));
  self->facts = *parent->facts;
  self->facts.properties = (property_list){self->answers, count};
  self->device.facts = &self->facts;
  self->device.shown = parent->shown;
  self->device.parent = object_retain(parent);
  self->device.part = &self->part;
  return &self->device;
}

cl_device_id device_root(cl_device_id handle) {
  return object_is(handle, &device_kind) && handle->parent ? handle->shown : handle;
}

bool device_list_fill(device_list *self, const cl_device_id *devices, cl_uint count) {
  self->all = calloc(count + 1, sizeof(cl_device_id));
  for (cl_uint i = 0; self->all && i < count; i++) {
    if (!device_list_has(self, devices[i])) self->all[self->count++] = object_retain(devices[i]);
  }
  return self->all;
}

void device_list_clear(device_list *self) {
  for (cl_uint i = 0; i < self->count; i++) object_release(self->all[i]);
  free(self->all);
  *self = (device_list){0};
}

bool device_list_has(const device_list *self, cl_device_id device) {
  for (cl_uint i = 0; i < self->count; i++) {
    if (self->all[i] == device) return true;
  }
  return false;
}
