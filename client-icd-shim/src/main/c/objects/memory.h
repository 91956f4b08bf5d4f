/* Buffers and images. A root owns storage; a view (a sub-buffer, or an image over a buffer) is a
 * range of its root, and shares its bytes. */
#ifndef CLPOOL_OBJECTS_MEMORY_H
#define CLPOOL_OBJECTS_MEMORY_H

#include "backend/backend.h"
#include "objects/context.h"
#include "util/range_set.h"

#define MEMORY_KERNEL_ACCESS \
  ((cl_mem_flags)(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))

struct _cl_mem {
  object base;
  cl_context context;
  cl_mem_object_type type;
  cl_mem_flags flags;
  /* CL_MEM_SIZE: for an image, with the host's pitches. */
  size_t size;
  /* Whether it was made with an empty property list, and not with none. */
  bool has_property_list;
  list end_callbacks;
  list mappings;

  /* NULL for a root. */
  cl_mem parent;
  cl_mem root;
  /* Its bytes within the root. A root image's are counted packed. */
  range bytes;
  /* Of a root that the program knows by a pointer, and not by this handle; else NULL. */
  struct allocation *allocation;

  /* Images only. `extent` is in the coordinates of an origin, so it counts layers too. */
  cl_image_format format;
  size_t pixel_size;
  size_t extent[3];
  size_t row_pitch;
  size_t slice_pitch;
};

/* A box in a root buffer or in an image, as session.proto's Region has it. */
typedef struct {
  cl_mem memory;
  size_t origin[3];
  size_t size[3];
  size_t row_pitch;
  size_t slice_pitch;
} region;

extern const object_kind memory_kind;

static inline cl_mem_flags memory_kernel_access(cl_mem_flags flags) {
  return (flags & MEMORY_KERNEL_ACCESS) ? flags & MEMORY_KERNEL_ACCESS : CL_MEM_READ_WRITE;
}

static inline bool memory_is_image(cl_mem self) { return self->type != CL_MEM_OBJECT_BUFFER; }

/* An unpublished root of `size` bytes, or a view from `offset` in its parent. NULL if memory ran
 * out. */
cl_mem memory_new(cl_context context, cl_mem_object_type type, cl_mem_flags flags, cl_mem parent,
                  size_t offset, size_t size);

/* What the program made it a view of, or NULL. */
static inline cl_mem memory_shown_parent(cl_mem self) {
  return self->parent && !self->parent->allocation ? self->parent : NULL;
}

/* Whether this device can take the object, which some device of its context can. */
cl_int memory_check_usable_on(cl_mem self, cl_device_id device);

/* What makes it on a device, but for its parent's id there. */
memory_recipe memory_recipe_of(cl_mem self);

/* A buffer's bytes from `offset`, or an image's pixels. An image over a buffer gives a region of
 * its root. */
region region_of_buffer(cl_mem buffer, size_t offset, box shape);
region region_of_image(cl_mem image, const size_t origin[3], const size_t size[3]);

/* The same, but for work that only the image itself can do: a fill, or a copy of several rows. */
region region_of_pixels(cl_mem image, const size_t origin[3], const size_t size[3]);

region region_of_all(cl_mem root);

/* The first box within a range of a root, of about `most_bytes` at most; the range then starts
 * after it. An image's range must hold whole rows. */
region region_take(cl_mem root, range *bytes, size_t most_bytes);

size_t region_packed_size(const region *self);

/* The range of the root around the region, whole rows of an image; and whether it fills that. */
range region_bounds(const region *self);
bool region_is_solid(const region *self);

/* Where the region lies in memory that is laid out like a map of its root. */
host_box region_in_host(const region *self, uint8_t *host);

#endif
