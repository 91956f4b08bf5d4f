/* Maps and unmaps. A host array is
 * kept in step anyway, so there both only mark a place in the queue. */
#include <stdlib.h>

#include "api/memory.h"
#include "ops/host_array.h"
#include "ops/transfer.h"

typedef struct {
  /* First: the memory object frees the mappings that are left by their nodes. */
  list node;
  region part;
  host_box host;
  bool writes;
} mapping;

static cl_int check_map_flags(cl_mem memory, cl_map_flags flags) {
  if (flags != CL_MAP_WRITE_INVALIDATE_REGION &&
      (flags & ~(cl_map_flags)(CL_MAP_READ | CL_MAP_WRITE))) {
    return REFUSE(CL_INVALID_VALUE, "no such map flags: 0x%llX", (unsigned long long)flags);
  }
  if (flags & CL_MAP_READ) TRY(check_host_may_read(memory));
  if (flags & ~(cl_map_flags)CL_MAP_READ) TRY(check_host_may_write(memory));
  return CL_SUCCESS;
}

cl_int enqueue_map(const enqueuing *call, cl_mem memory, cl_map_flags flags, region part,
                   void **pointer) {
  TRY(check_map_flags(memory, flags));
  TRY(contents_prepare_for_map(memory->root));
  mapping *made = malloc(sizeof *made);
  if (!made) return OUT_OF_MEMORY();
  /* Drivers take no flag at all for both. */
  bool writes = flags != CL_MAP_READ && (flags != 0 || check_host_may_write(memory) == CL_SUCCESS);
  bool is_copy = !host_array_bytes(memory);
  *made = (mapping){.part = part,
                    .host = region_in_host(&part, contents_address(memory->root)),
                    .writes = writes && is_copy};
  bool reads = flags != CL_MAP_WRITE_INVALIDATE_REGION && is_copy;
  lane *on = call->queue->lane;
  cl_int status = submit(call, reads ? transfer_new_map(on, memory, part)
                                     : transfer_new_blank_map(on, memory->context));
  if (status != CL_SUCCESS) {
    free(made);
    return status;
  }
  list_append(&memory->mappings, &made->node);
  *pointer = made->host.base;
  return CL_SUCCESS;
}

static cl_int map_buffer(enqueuing call, cl_mem buffer, cl_map_flags flags, size_t offset,
                         size_t size, void **pointer) {
  TRY(check_buffer_command(&call, buffer));
  TRY(check_range(buffer, offset, size));
  if (size == 0) return REFUSE(CL_INVALID_VALUE, "the size is zero");
  return enqueue_map(&call, buffer, flags, region_of_buffer(buffer, offset, box_of_bytes(size)),
                     pointer);
}

void *clEnqueueMapBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_map,
                         cl_map_flags map_flags, size_t offset, size_t size,
                         cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                         cl_event *event, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(void *,
              map_buffer((enqueuing){command_queue, CL_COMMAND_MAP_BUFFER, num_events_in_wait_list,
                                     event_wait_list, event, blocking_map},
                         buffer, map_flags, offset, size, &made));
}

static cl_int map_image(enqueuing call, cl_mem image, cl_map_flags flags, const size_t *origin,
                        const size_t *size, size_t *row_pitch, size_t *slice_pitch,
                        void **pointer) {
  TRY(check_image_command(&call, image));
  TRY(check_image_box(image, origin, size));
  bool has_slices = image_type_has_slices(image->type);
  if (!row_pitch || (has_slices && !slice_pitch)) {
    return REFUSE(CL_INVALID_VALUE, "there is no room for the pitches");
  }
  *row_pitch = image->row_pitch;
  if (slice_pitch) *slice_pitch = has_slices ? image->slice_pitch : 0;
  return enqueue_map(&call, image, flags, region_of_image(image, origin, size), pointer);
}

void *clEnqueueMapImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_map,
                        cl_map_flags map_flags, const size_t *origin, const size_t *region,
                        size_t *image_row_pitch, size_t *image_slice_pitch,
                        cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                        cl_event *event, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(
      void *,
      map_image((enqueuing){command_queue, CL_COMMAND_MAP_IMAGE, num_events_in_wait_list,
                            event_wait_list, event, blocking_map},
                image, map_flags, origin, region, image_row_pitch, image_slice_pitch, &made));
}

/* Of several with one address, the oldest: it cannot overlap a later one that writes, so a program
 * that enqueued map, unmap, map, unmap has already taken it away. */
static mapping *find_mapping(cl_mem memory, const void *pointer) {
  LIST_EACH(node, &memory->mappings) {
    mapping *candidate = LIST_ITEM(node, mapping, node);
    if (candidate->host.base == pointer) return candidate;
  }
  return NULL;
}

cl_int enqueue_unmap(const enqueuing *call, cl_mem memory, const void *pointer) {
  mapping *ended = find_mapping(memory, pointer);
  if (!ended) return REFUSE(CL_INVALID_VALUE, "%p is not a mapping of this object", pointer);
  command *unmap = transfer_new_unmap(call->queue->lane, memory, ended->part, ended->writes);
  if (!unmap) return OUT_OF_MEMORY();
  list_remove(&ended->node);
  free(ended);
  return submit(call, unmap);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue command_queue, cl_mem memobj, void *mapped_ptr,
                               cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                               cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_UNMAP_MEM_OBJECT, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(object_check(command_queue, &queue_kind));
  TRY(object_check(memobj, &memory_kind));
  TRY((memory_is_image(memobj) ? check_image_command : check_buffer_command)(&call, memobj));
  return enqueue_unmap(&call, memobj, mapped_ptr);
}
