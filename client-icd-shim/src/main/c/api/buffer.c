/* Buffers, sub-buffers, and the commands on them. */
#include "api/memory.h"
#include "api/pointers.h"
#include "util/sizes.h"

/* The flags beyond the specification's that some device of the context takes for a buffer. */
static cl_mem_flags extra_flags(cl_context context) {
  for (cl_uint i = 0; i < context->device_count; i++) {
    if (context->devices[i]->facts->takes_unrestricted_size) return UNRESTRICTED_SIZE;
  }
  return 0;
}

static bool suits_a_device(cl_context context, size_t offset) {
  for (cl_uint i = 0; i < context->shown_count; i++) {
    if (offset % context->devices[i]->base_alignment == 0) return true;
  }
  return false;
}

/* The allocation whose storage a buffer over this memory shares, or NULL. */
static cl_int find_storage(cl_context context, const void *pointer, size_t size,
                           const allocation **under) {
  const allocation *around = allocation_at(context, pointer);
  if (!around) return CL_SUCCESS;
  size_t offset = allocation_offset(around, pointer);
  if (!size_fits(offset, size, around->is.size)) {
    return REFUSE(CL_INVALID_BUFFER_SIZE, "the buffer passes the end of its allocation");
  }
  if (suits_a_device(context, offset)) *under = around;
  /* The program can touch the others, so they are as good as any array. */
  if (*under || around->is.kind != ALLOCATION_COARSE) return CL_SUCCESS;
  return REFUSE(CL_INVALID_HOST_PTR, "%p suits no device's base alignment", pointer);
}

static cl_int create_buffer(cl_context context, const cl_mem_properties *properties,
                            cl_mem_flags flags, size_t size, void *host_pointer, cl_mem *created) {
  TRY(object_check(context, &context_kind));
  TRY(check_memory_properties(properties));
  TRY(check_memory_flags(flags & ~extra_flags(context)));
  size_t most = context_most_allocation(context, flags);
  if (size == 0 || size > most) {
    return REFUSE(CL_INVALID_BUFFER_SIZE, "%zu is not from 1 to the devices' %zu bytes", size,
                  most);
  }
  TRY(check_host_pointer(flags, host_pointer));
  const allocation *under = NULL;
  if (flags & CL_MEM_USE_HOST_PTR) TRY(find_storage(context, host_pointer, size, &under));
  cl_mem buffer = memory_new(context, CL_MEM_OBJECT_BUFFER, flags ? flags : CL_MEM_READ_WRITE,
                             under ? under->root : NULL,
                             under ? allocation_offset(under, host_pointer) : 0, size);
  if (!buffer) return OUT_OF_MEMORY();
  buffer->has_property_list = properties != NULL;
  return contents_publish(buffer, under ? NULL : host_pointer, created);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_mem, create_buffer(context, NULL, flags, size, host_ptr, &made));
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_ptr,
                                    cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_mem, create_buffer(context, properties, flags, size, host_ptr, &made));
}

cl_int check_range(cl_mem buffer, size_t offset, size_t size) {
  if (size_fits(offset, size, buffer->size)) return CL_SUCCESS;
  return REFUSE(CL_INVALID_VALUE, "%zu bytes from offset %zu do not fit in a buffer of %zu", size,
                offset, buffer->size);
}

static cl_int create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const cl_buffer_region *part, cl_mem *created) {
  TRY(object_check(parent, &memory_kind));
  if (memory_is_image(parent) || memory_shown_parent(parent)) {
    return REFUSE(CL_INVALID_MEM_OBJECT, "the parent is an image or a sub-buffer");
  }
  TRY(inherit_flags(parent, &flags));
  if (type != CL_BUFFER_CREATE_TYPE_REGION || !part) return REFUSE(CL_INVALID_VALUE, "no region");
  if (part->size == 0) return REFUSE(CL_INVALID_BUFFER_SIZE, "the region is empty");
  TRY(check_range(parent, part->origin, part->size));
  if (!suits_a_device(parent->context, part->origin)) {
    return REFUSE(CL_MISALIGNED_SUB_BUFFER_OFFSET, "%zu suits no device's base alignment",
                  part->origin);
  }
  cl_mem buffer =
      memory_new(parent->context, CL_MEM_OBJECT_BUFFER, flags, parent, part->origin, part->size);
  if (!buffer) return OUT_OF_MEMORY();
  return contents_publish(buffer, NULL, created);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags,
                         cl_buffer_create_type buffer_create_type, const void *buffer_create_info,
                         cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(cl_mem,
              create_sub_buffer(buffer, flags, buffer_create_type, buffer_create_info, &made));
}

static bool is_read(const enqueuing *call) {
  return call->type == CL_COMMAND_READ_BUFFER || call->type == CL_COMMAND_READ_BUFFER_RECT;
}

static cl_int transfer_range(enqueuing call, cl_mem buffer, size_t offset, size_t size,
                             const void *pointer) {
  TRY(check_buffer_command(&call, buffer));
  TRY(check_range(buffer, offset, size));
  if (!pointer) return REFUSE(CL_INVALID_VALUE, "the host pointer is NULL");
  if (size == 0) return enqueue_nothing(&call);
  region part = region_of_buffer(buffer, offset, box_of_bytes(size));
  const allocation *other = allocation_at(buffer->context, pointer);
  if (other && other->is.kind == ALLOCATION_DEVICE) {
    region there;
    TRY(find_region(buffer->context, pointer, size, &there));
    TRY((is_read(&call) ? check_host_may_read : check_host_may_write)(buffer));
    return is_read(&call) ? enqueue_copy(&call, buffer, part, there.memory, there)
                          : enqueue_copy(&call, there.memory, there, buffer, part);
  }
  host_box host = {(uint8_t *)pointer, box_of_bytes(size)};
  return (is_read(&call) ? enqueue_read : enqueue_write)(&call, buffer, part, host);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return transfer_range((enqueuing){command_queue, CL_COMMAND_READ_BUFFER, num_events_in_wait_list,
                                    event_wait_list, event, blocking_read},
                        buffer, offset, size, ptr);
}

cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
  API_CALL();
  return transfer_range((enqueuing){command_queue, CL_COMMAND_WRITE_BUFFER, num_events_in_wait_list,
                                    event_wait_list, event, blocking_write},
                        buffer, offset, size, ptr);
}

/* One side of a rectangular call. */
typedef struct {
  const size_t *origin;
  size_t row_pitch;
  size_t slice_pitch;
} rectangle;

static cl_int place_rectangle(rectangle side, const size_t *size, size_t *offset, box *shape) {
  if (!side.origin || !size) return REFUSE(CL_INVALID_VALUE, "an origin or the region is NULL");
  if (size[0] == 0 || size[1] == 0 || size[2] == 0) {
    return REFUSE(CL_INVALID_VALUE, "the region is empty");
  }
  size_t row_pitch = side.row_pitch ? side.row_pitch : size[0];
  size_t slice_size = size_times(size[1], row_pitch);
  size_t slice_pitch = side.slice_pitch ? side.slice_pitch : slice_size;
  if (row_pitch < size[0] || slice_pitch < slice_size || slice_pitch % row_pitch != 0) {
    return REFUSE(CL_INVALID_VALUE, "pitches of %zu and %zu do not suit %zu rows of %zu bytes",
                  row_pitch, slice_pitch, size[1], size[0]);
  }
  *shape = (box){size[0], size[1], size[2], row_pitch, slice_pitch};
  *offset = size_add(side.origin[0], size_add(size_times(side.origin[1], row_pitch),
                                              size_times(side.origin[2], slice_pitch)));
  if (size_add(*offset, box_span(*shape)) > PTRDIFF_MAX) {
    return REFUSE(CL_INVALID_VALUE, "the region does not fit in memory");
  }
  return CL_SUCCESS;
}

static cl_int transfer_rectangle(enqueuing call, cl_mem buffer, rectangle in_buffer,
                                 rectangle in_host, const size_t *size, const void *pointer) {
  TRY(check_buffer_command(&call, buffer));
  if (!pointer) return REFUSE(CL_INVALID_VALUE, "the host pointer is NULL");
  size_t offset = 0;
  size_t host_offset = 0;
  box shape;
  host_box host;
  TRY(place_rectangle(in_buffer, size, &offset, &shape));
  TRY(place_rectangle(in_host, size, &host_offset, &host.shape));
  TRY(check_range(buffer, offset, box_span(shape)));
  host.base = (uint8_t *)pointer + host_offset;
  region part = region_of_buffer(buffer, offset, shape);
  return (is_read(&call) ? enqueue_read : enqueue_write)(&call, buffer, part, host);
}

cl_int clEnqueueReadBufferRect(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                               const size_t *buffer_origin, const size_t *host_origin,
                               const size_t *region, size_t buffer_row_pitch,
                               size_t buffer_slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void *ptr, cl_uint num_events_in_wait_list,
                               const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return transfer_rectangle(
      (enqueuing){command_queue, CL_COMMAND_READ_BUFFER_RECT, num_events_in_wait_list,
                  event_wait_list, event, blocking_read},
      buffer, (rectangle){buffer_origin, buffer_row_pitch, buffer_slice_pitch},
      (rectangle){host_origin, host_row_pitch, host_slice_pitch}, region, ptr);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue command_queue, cl_mem buffer,
                                cl_bool blocking_write, const size_t *buffer_origin,
                                const size_t *host_origin, const size_t *region,
                                size_t buffer_row_pitch, size_t buffer_slice_pitch,
                                size_t host_row_pitch, size_t host_slice_pitch, const void *ptr,
                                cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                                cl_event *event) {
  API_CALL();
  return transfer_rectangle(
      (enqueuing){command_queue, CL_COMMAND_WRITE_BUFFER_RECT, num_events_in_wait_list,
                  event_wait_list, event, blocking_write},
      buffer, (rectangle){buffer_origin, buffer_row_pitch, buffer_slice_pitch},
      (rectangle){host_origin, host_row_pitch, host_slice_pitch}, region, ptr);
}

/* One side of a copy. */
typedef struct {
  cl_mem buffer;
  size_t offset;
  box shape;
} placed;

/* Both sides of a copy need one shape, so a packed side becomes one row only if both are packed. */
static region region_of_side(placed side, bool both_packed) {
  region part = region_of_buffer(side.buffer, side.offset, side.shape);
  if (both_packed) return part;
  return (region){part.memory,
                  {part.origin[0]},
                  {side.shape.row_bytes, side.shape.rows, side.shape.slices},
                  side.shape.row_pitch,
                  side.shape.slice_pitch};
}

static cl_int copy_between(const enqueuing *call, placed from, placed to) {
  TRY(check_range(from.buffer, from.offset, box_span(from.shape)));
  TRY(check_range(to.buffer, to.offset, box_span(to.shape)));
  if (from.shape.row_bytes == 0) return enqueue_nothing(call);
  if (from.buffer->root == to.buffer->root &&
      boxes_overlap(from.buffer->bytes.begin + from.offset, from.shape,
                    to.buffer->bytes.begin + to.offset, to.shape)) {
    return REFUSE(CL_MEM_COPY_OVERLAP, "the source and the target overlap");
  }
  bool both_packed = box_is_packed(from.shape) && box_is_packed(to.shape);
  return enqueue_copy(call, from.buffer, region_of_side(from, both_packed), to.buffer,
                      region_of_side(to, both_packed));
}

cl_int clEnqueueCopyBuffer(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer,
                           size_t src_offset, size_t dst_offset, size_t size,
                           cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                           cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_COPY_BUFFER, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(check_buffer_command(&call, src_buffer));
  TRY(check_buffer_command(&call, dst_buffer));
  return copy_between(&call, (placed){src_buffer, src_offset, box_of_bytes(size)},
                      (placed){dst_buffer, dst_offset, box_of_bytes(size)});
}

cl_int clEnqueueCopyBufferRect(cl_command_queue command_queue, cl_mem src_buffer, cl_mem dst_buffer,
                               const size_t *src_origin, const size_t *dst_origin,
                               const size_t *region, size_t src_row_pitch, size_t src_slice_pitch,
                               size_t dst_row_pitch, size_t dst_slice_pitch,
                               cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                               cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_COPY_BUFFER_RECT, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(check_buffer_command(&call, src_buffer));
  TRY(check_buffer_command(&call, dst_buffer));
  placed from = {.buffer = src_buffer};
  placed to = {.buffer = dst_buffer};
  TRY(place_rectangle((rectangle){src_origin, src_row_pitch, src_slice_pitch}, region, &from.offset,
                      &from.shape));
  TRY(place_rectangle((rectangle){dst_origin, dst_row_pitch, dst_slice_pitch}, region, &to.offset,
                      &to.shape));
  if (src_buffer == dst_buffer && from.shape.row_pitch != to.shape.row_pitch &&
      from.shape.slice_pitch != to.shape.slice_pitch) {
    return REFUSE(CL_INVALID_VALUE, "within one buffer the pitches must agree");
  }
  return copy_between(&call, from, to);
}

cl_int check_pattern(const void *pattern, size_t pattern_size, size_t offset, size_t size) {
  if (!pattern || pattern_size == 0 || pattern_size > sizeof(cl_long16) ||
      (pattern_size & (pattern_size - 1)) != 0) {
    return REFUSE(CL_INVALID_VALUE, "a pattern has 1, 2, 4, ... or 128 bytes");
  }
  if (offset % pattern_size != 0 || size % pattern_size != 0) {
    return REFUSE(CL_INVALID_VALUE, "the offset and the size must be multiples of the pattern's");
  }
  return CL_SUCCESS;
}

cl_int clEnqueueFillBuffer(cl_command_queue command_queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size,
                           cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                           cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_FILL_BUFFER, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(check_buffer_command(&call, buffer));
  TRY(check_range(buffer, offset, size));
  TRY(check_pattern(pattern, pattern_size, offset, size));
  if (size == 0) return enqueue_nothing(&call);
  return enqueue_fill(&call, buffer, region_of_buffer(buffer, offset, box_of_bytes(size)), pattern,
                      pattern_size);
}
