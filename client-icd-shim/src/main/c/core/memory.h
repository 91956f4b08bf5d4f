/* Buffers and images. A root owns storage; a view (a sub-buffer, or an image over a buffer) is a
 * range of its root, and shares its record of where the bytes are valid. */
#ifndef CLPOOL_CORE_MEMORY_H
#define CLPOOL_CORE_MEMORY_H

#include "core/context.h"
#include "session/segment.h"
#include "util/range_set.h"

#define MEMORY_KERNEL_ACCESS \
  ((cl_mem_flags)(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))

/* A root's copy on one device, or on the host. */
typedef struct replica {
  struct replica *next;
  /* NULL for the host. */
  seat *seat;
  /* What is valid once all planned commands have ended, and what is as of those that have. */
  range_set valid;
  range_set held;
  /* The accesses of unfinished commands: those without which bytes here are not valid, and other
   * writers. */
  list arrivals;
  list writers;
} replica;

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
  remote *remotes;

  /* NULL for a root. */
  cl_mem parent;
  cl_mem root;
  /* Its bytes within the root. An image's are counted packed. */
  range bytes;

  /* Images only. `extent` is in the coordinates of an origin, so it counts layers too. */
  cl_image_format format;
  size_t pixel_size;
  size_t extent[3];
  size_t row_pitch;
  size_t slice_pitch;

  /* The rest is a root's. `host` is the program's memory under CL_MEM_USE_HOST_PTR, or the twin of
   * an `array`; else it holds the first contents until a device has them, and is where maps point.
   */
  uint8_t *host;
  struct host_array *array;
  segment *shared_host;
  bool was_mapped;
  size_t uploads;
  replica on_host;
  replica *replicas;
  /* A planned command has failed, so what is `valid` may not come true. */
  bool is_in_doubt;
  /* What a failed command was to write, as of the commands that have completed. */
  range_set lost;
  /* Memory ran out while the record changed, so nothing can be trusted. */
  bool is_untracked;
  /* A command for which every other command of the program that uses the root must wait. */
  struct _cl_event *claimant;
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

static inline bool memory_is_image(cl_mem self) { return self->type != CL_MEM_OBJECT_BUFFER; }

/* An unpublished root of `size` bytes, or a view from `offset` in its parent. NULL if memory ran
 * out. */
cl_mem memory_new(cl_context context, cl_mem_object_type type, cl_mem_flags flags, cl_mem parent,
                  size_t offset, size_t size);

/* Takes a new root's first contents, as its flags say, and publishes it; or releases it. Lets go of
 * the lock. */
cl_int memory_publish(cl_mem self, void *host_pointer);

/* Whether this device can take the object, which some device of its context can. */
cl_int memory_check_usable_on(cl_mem self, cl_device_id device);

/* The id on a device, where it is created on first use. Zero if memory ran out. */
uint64_t memory_remote_id(cl_mem self, const seat *where);

/* Gives a root its `host`, for good. Lets go of the lock. */
cl_int memory_prepare_for_map(cl_mem root);

/* Where the program finds a root's first byte, if it has given or mapped it. */
uint8_t *memory_program_bytes(cl_mem root);

/* Frees `host` if nothing needs it any more. */
void memory_trim_host(cl_mem root);

/* A buffer's bytes from `offset`, or an image's pixels. An image over a buffer gives a region of
 * its root. */
region region_of_buffer(cl_mem buffer, size_t offset, box shape);
region region_of_image(cl_mem image, const size_t origin[3], const size_t size[3]);

/* The first box within a range of a root, of about `most_bytes` at most; the range then starts
 * after it. An image's range must hold whole rows. */
region region_take(cl_mem root, range *bytes, size_t most_bytes);

size_t region_packed_size(const region *self);

/* The range of the root around the region, whole rows of an image; and whether it fills that. */
range region_bounds(const region *self);
bool region_is_solid(const region *self);

/* Where the region lies in memory that is laid out like its root's `host`. */
host_box region_in_host(const region *self, uint8_t *host);

#endif
