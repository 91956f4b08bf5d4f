/* Reading, writing, copying and filling images. */
#include <string.h>

#include "api/memory.h"
#include "util/sizes.h"

cl_int check_image_box(cl_mem image, const size_t *origin, const size_t *size) {
  if (!origin || !size) return REFUSE(CL_INVALID_VALUE, "an origin or the region is NULL");
  for (size_t i = 0; i < 3; i++) {
    if (size[i] == 0 || !size_fits(origin[i], size[i], image->extent[i])) {
      return REFUSE(CL_INVALID_VALUE,
                    "in dimension %zu, %zu from %zu is no part of the image's %zu", i, size[i],
                    origin[i], image->extent[i]);
    }
  }
  return CL_SUCCESS;
}

static cl_int shape_in_host(cl_mem image, const size_t *size, size_t row_pitch, size_t slice_pitch,
                            box *shape) {
  bool layers_are_rows = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  size_t row_size = size[0] * image->pixel_size;
  if (row_pitch == 0) row_pitch = row_size;
  size_t slice_size = size_times(row_pitch, layers_are_rows ? 1 : size[1]);
  if (slice_pitch == 0 || !image_type_has_slices(image->type)) slice_pitch = slice_size;
  *shape =
      (box){row_size, size[1], size[2], layers_are_rows ? slice_pitch : row_pitch, slice_pitch};
  if (row_pitch < row_size || slice_pitch < slice_size || box_span(*shape) > PTRDIFF_MAX) {
    return REFUSE(CL_INVALID_VALUE, "pitches of %zu and %zu do not suit the region", row_pitch,
                  slice_pitch);
  }
  return CL_SUCCESS;
}

static cl_int transfer_pixels(enqueuing call, cl_mem image, const size_t *origin,
                              const size_t *size, size_t row_pitch, size_t slice_pitch,
                              const void *pointer) {
  TRY(check_image_command(&call, image));
  TRY(check_image_box(image, origin, size));
  if (!pointer) return REFUSE(CL_INVALID_VALUE, "the host pointer is NULL");
  host_box host = {.base = (uint8_t *)pointer};
  TRY(shape_in_host(image, size, row_pitch, slice_pitch, &host.shape));
  bool reads = call.type == CL_COMMAND_READ_IMAGE;
  return (reads ? enqueue_read : enqueue_write)(&call, image, region_of_image(image, origin, size),
                                                host);
}

cl_int clEnqueueReadImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_read,
                          const size_t *origin, const size_t *region, size_t row_pitch,
                          size_t slice_pitch, void *ptr, cl_uint num_events_in_wait_list,
                          const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return transfer_pixels((enqueuing){command_queue, CL_COMMAND_READ_IMAGE, num_events_in_wait_list,
                                     event_wait_list, event, blocking_read},
                         image, origin, region, row_pitch, slice_pitch, ptr);
}

cl_int clEnqueueWriteImage(cl_command_queue command_queue, cl_mem image, cl_bool blocking_write,
                           const size_t *origin, const size_t *region, size_t input_row_pitch,
                           size_t input_slice_pitch, const void *ptr,
                           cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                           cl_event *event) {
  API_CALL();
  return transfer_pixels((enqueuing){command_queue, CL_COMMAND_WRITE_IMAGE, num_events_in_wait_list,
                                     event_wait_list, event, blocking_write},
                         image, origin, region, input_row_pitch, input_slice_pitch, ptr);
}

static bool regions_overlap(const region *a, const region *b) {
  if (a->memory != b->memory) {
    return a->memory->root == b->memory->root && ranges_overlap(region_bounds(a), region_bounds(b));
  }
  for (size_t i = 0; i < 3; i++) {
    if (!ranges_overlap((range){a->origin[i], a->origin[i] + a->size[i]},
                        (range){b->origin[i], b->origin[i] + b->size[i]})) {
      return false;
    }
  }
  return true;
}

/* A buffer beside an image is one row, so more rows of an image over a buffer are named as pixels.
 */
static region side_of_copy(cl_mem image, const size_t *origin, const size_t *size) {
  return (size[1] > 1 ? region_of_pixels : region_of_image)(image, origin, size);
}

static cl_int copy_apart(const enqueuing *call, cl_mem from, region source, cl_mem to,
                         region target) {
  if (regions_overlap(&source, &target)) {
    return REFUSE(CL_MEM_COPY_OVERLAP, "the source and the target overlap");
  }
  return enqueue_copy(call, from, source, to, target);
}

cl_int clEnqueueCopyImage(cl_command_queue command_queue, cl_mem src_image, cl_mem dst_image,
                          const size_t *src_origin, const size_t *dst_origin, const size_t *region,
                          cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                          cl_event *event) {
  API_CALL();
  const enqueuing call = {
      command_queue, CL_COMMAND_COPY_IMAGE, num_events_in_wait_list, event_wait_list, event, false};
  TRY(check_image_command(&call, src_image));
  TRY(check_image_command(&call, dst_image));
  if (memcmp(&src_image->format, &dst_image->format, sizeof(cl_image_format)) != 0) {
    return REFUSE(CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
  }
  TRY(check_image_box(src_image, src_origin, region));
  TRY(check_image_box(dst_image, dst_origin, region));
  return copy_apart(&call, src_image, side_of_copy(src_image, src_origin, region), dst_image,
                    side_of_copy(dst_image, dst_origin, region));
}

static cl_int copy_with_buffer(enqueuing call, cl_mem image, const size_t *origin,
                               const size_t *size, cl_mem buffer, size_t offset) {
  TRY(check_image_command(&call, image));
  TRY(check_buffer_command(&call, buffer));
  if (image->parent == buffer)
    return REFUSE(CL_INVALID_MEM_OBJECT, "the image is over this buffer");
  TRY(check_image_box(image, origin, size));
  region pixels = side_of_copy(image, origin, size);
  TRY(check_range(buffer, offset, region_packed_size(&pixels)));
  region bytes = region_of_buffer(buffer, offset, box_of_bytes(region_packed_size(&pixels)));
  if (call.type == CL_COMMAND_COPY_IMAGE_TO_BUFFER)
    return copy_apart(&call, image, pixels, buffer, bytes);
  return copy_apart(&call, buffer, bytes, image, pixels);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue command_queue, cl_mem src_image,
                                  cl_mem dst_buffer, const size_t *src_origin, const size_t *region,
                                  size_t dst_offset, cl_uint num_events_in_wait_list,
                                  const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return copy_with_buffer((enqueuing){command_queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER,
                                      num_events_in_wait_list, event_wait_list, event, false},
                          src_image, src_origin, region, dst_buffer, dst_offset);
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue command_queue, cl_mem src_buffer,
                                  cl_mem dst_image, size_t src_offset, const size_t *dst_origin,
                                  const size_t *region, cl_uint num_events_in_wait_list,
                                  const cl_event *event_wait_list, cl_event *event) {
  API_CALL();
  return copy_with_buffer((enqueuing){command_queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE,
                                      num_events_in_wait_list, event_wait_list, event, false},
                          dst_image, dst_origin, region, src_buffer, src_offset);
}

static cl_int fill_pixels(enqueuing call, cl_mem image, const void *given, const size_t *origin,
                          const size_t *size) {
  TRY(check_image_command(&call, image));
  if (!given) return REFUSE(CL_INVALID_VALUE, "the colour is NULL");
  TRY(check_image_box(image, origin, size));
  cl_uint colour[4] = {0};
  memcpy(colour, given,
         image->format.image_channel_order == CL_DEPTH ? sizeof(cl_float) : sizeof colour);
  /* Even over a buffer the image itself is named, because only the driver converts the colour. */
  return enqueue_fill(&call, image, region_of_pixels(image, origin, size), colour, sizeof colour);
}

cl_int clEnqueueFillImage(cl_command_queue command_queue, cl_mem image, const void *fill_color,
                          const size_t *origin, const size_t *region,
                          cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                          cl_event *event) {
  API_CALL();
  return fill_pixels((enqueuing){command_queue, CL_COMMAND_FILL_IMAGE, num_events_in_wait_list,
                                 event_wait_list, event, false},
                     image, fill_color, origin, region);
}
