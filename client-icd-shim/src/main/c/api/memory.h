/* Checks that buffers and images share. */
#ifndef CLPOOL_API_MEMORY_H
#define CLPOOL_API_MEMORY_H

#include "api/call.h"
#include "ops/contents.h"

cl_int check_memory_flags(cl_mem_flags flags);
cl_int check_host_pointer(cl_mem_flags flags, const void *host_pointer);

/* No property is known, so a list must be empty. */
cl_int check_memory_properties(const cl_mem_properties *properties);

/* Checks a view's flags against its parent's, and adds what it inherits. */
cl_int inherit_flags(cl_mem parent, cl_mem_flags *flags);

cl_int check_host_may_read(cl_mem memory);
cl_int check_host_may_write(cl_mem memory);

static inline bool image_type_has_slices(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
         type == CL_MEM_OBJECT_IMAGE3D;
}

cl_int check_pattern(const void *pattern, size_t pattern_size, size_t offset, size_t size);
cl_int check_migration_flags(cl_mem_migration_flags flags);

cl_int check_range(cl_mem buffer, size_t offset, size_t size);

/* Checks a box of pixels against its image. */
cl_int check_image_box(cl_mem image, const size_t *origin, const size_t *size);

/* Enqueue a transfer with the program's memory, or a copy. Everything is checked. */
cl_int enqueue_read(const enqueuing *call, cl_mem handle, region source, host_box target);
cl_int enqueue_write(const enqueuing *call, cl_mem handle, region target, host_box source);
cl_int enqueue_copy(const enqueuing *call, cl_mem from, region source, cl_mem to, region target);
cl_int enqueue_fill(const enqueuing *call, cl_mem handle, region target, const void *pattern,
                    size_t pattern_size);

/* These two check what concerns the mapping. */
cl_int enqueue_map(const enqueuing *call, cl_mem memory, cl_map_flags flags, region part,
                   void **pointer);
cl_int enqueue_unmap(const enqueuing *call, cl_mem memory, const void *pointer);

#endif
