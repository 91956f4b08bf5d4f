#include "api/pointers.h"

#include "ops/allocate.h"
#include "ops/pointed.h"
#include "util/pages.h"
#include "util/sizes.h"

/* The specifications ask for 128 bytes. Intel's runtimes take up to this, and SYCL asks for it. */
#define MOST_ALIGNMENT PAGES_SLOT

cl_int check_and_allocate(cl_context context, allocation_wish wish, void **pointer) {
  size_t most = SIZE_MAX;
  for (cl_uint i = 0; i < context->shown_count; i++) {
    cl_device_id device = context->devices[i];
    if (wish.device ? device == wish.device->shown : device->facts->addressing != ADDRESSING_NONE) {
      most = size_min(most, device->most_allocation);
    }
  }
  if (wish.size == 0 || wish.size > most) {
    return REFUSE(CL_INVALID_BUFFER_SIZE, "%zu is not from 1 to the devices' %zu bytes", wish.size,
                  most);
  }
  if ((wish.alignment & (wish.alignment - 1)) != 0 || wish.alignment > MOST_ALIGNMENT) {
    return REFUSE(CL_INVALID_VALUE, "an alignment is a power of two up to 65536, not %u",
                  wish.alignment);
  }
  wish.alignment = (cl_uint)size_max(wish.alignment, sizeof(cl_long16));
  return allocate(context, wish, pointer);
}

cl_int find_start(cl_context context, const void *pointer, unsigned kinds, allocation **found) {
  *found = allocation_at(context, pointer);
  if (*found && allocation_offset(*found, pointer) == 0 && ((*found)->is.kind & kinds)) {
    return CL_SUCCESS;
  }
  return REFUSE(CL_INVALID_VALUE, "%p is not such an allocation of the context", pointer);
}

cl_int find_region(cl_context context, const void *pointer, size_t size, region *found) {
  const allocation *around = allocation_at(context, pointer);
  if (!around) return REFUSE(CL_INVALID_VALUE, "%p lies in no allocation of the context", pointer);
  size_t offset = allocation_offset(around, pointer);
  TRY(check_range(around->root, offset, size));
  *found = region_of_buffer(around->root, offset, box_of_bytes(size));
  return CL_SUCCESS;
}

cl_int check_pointer_command(const enqueuing *call) {
  TRY(check_enqueuing(call));
  return device_check_pointers(call->queue->lane->device);
}

/* The program's other memory is as good, and so are other contexts' allocations that it can touch.
 */
static cl_int check_side(cl_context context, const void *pointer, size_t size) {
  if (!pointer) return REFUSE(CL_INVALID_VALUE, "a pointer is NULL");
  cl_context owner = allocation_owner(pointer);
  if (!owner) return CL_SUCCESS;
  if (owner != context && !(allocation_at(owner, pointer)->is.kind & ALLOCATIONS_FOLLOWED)) {
    return REFUSE(CL_INVALID_VALUE, "%p lies in an allocation of another context", pointer);
  }
  return find_region(owner, pointer, size, &(region){0});
}

cl_int enqueue_pointer_copy(enqueuing call, void *to, const void *from, size_t size) {
  TRY(check_pointer_command(&call));
  cl_context context = call.queue->context;
  TRY(check_side(context, to, size));
  TRY(check_side(context, from, size));
  if (size == 0) return enqueue_nothing(&call);
  if (ranges_overlap((range){(uintptr_t)to, size_add((uintptr_t)to, size)},
                     (range){(uintptr_t)from, size_add((uintptr_t)from, size)})) {
    return REFUSE(CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
  }
  return submit(&call, pointed_new_copy(context, call.queue->lane, to, from, size));
}

cl_int enqueue_pointer_fill(enqueuing call, void *to, const void *pattern, size_t pattern_size,
                            size_t size) {
  TRY(check_pointer_command(&call));
  TRY(check_pattern(pattern, pattern_size, (uintptr_t)to, size));
  if (to && size == 0) return enqueue_nothing(&call);
  region target;
  TRY(find_region(call.queue->context, to, size, &target));
  return enqueue_fill(&call, target.memory, target, pattern, pattern_size);
}

cl_int enqueue_pointer_migration(enqueuing call, cl_uint count, const void *const *pointers,
                                 const size_t *sizes, cl_mem_migration_flags flags) {
  TRY(check_pointer_command(&call));
  TRY(check_migration_flags(flags));
  if (count == 0 || !pointers) return REFUSE(CL_INVALID_VALUE, "the list is empty");
  command *migration = marker_new(call.queue->context, call.queue->lane, count);
  for (cl_uint i = 0; migration && i < count; i++) {
    size_t size = sizes ? sizes[i] : 0;
    region part;
    cl_int status = find_region(call.queue->context, pointers[i], size, &part);
    if (status != CL_SUCCESS) {
      object_release(migration);
      return status;
    }
    /* With either flag no byte need move: the host gets them when it may look. */
    if (flags != 0) continue;
    range bytes = size == 0 ? part.memory->bytes : region_bounds(&part);
    command_add_access(migration, part.memory, bytes, ACCESS_READ);
  }
  return submit(&call, migration);
}
