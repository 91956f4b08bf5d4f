// The operations on images. All have four 8-bit channels.
#include <stdlib.h>

#include "common/box.h"
#include "common/random.h"
#include "model/model.h"

// A box of an image, in pixels for OpenCL and in bytes for the model.
typedef struct {
  Memory *image;
  size_t origin[3];
  size_t region[3];
  Layout at;
  size_t box[3];
  size_t size;
} Part;

static Part part_at(Memory *image, const size_t origin[3], const size_t region[3]) {
  size_t row = image->extent[0] * PIXEL;
  return (Part){image,
                {origin[0], origin[1], origin[2]},
                {region[0], region[1], region[2]},
                {{origin[0] * PIXEL, origin[1], origin[2]}, row, row * image->extent[1]},
                {region[0] * PIXEL, region[1], region[2]},
                region[0] * region[1] * region[2] * PIXEL};
}

static Part place(Memory *image, const size_t region[3]) {
  size_t origin[3];
  for (int i = 0; i < 3; i++) origin[i] = below(image->extent[i] - region[i] + 1);
  return part_at(image, origin, region);
}

static Part any_part(Memory *image, const size_t most[3], size_t most_bytes) {
  size_t region[3];
  size_t pixels = most_bytes / PIXEL;
  for (int i = 0; i < 3; i++) {
    size_t limit = most[i] < image->extent[i] ? most[i] : image->extent[i];
    if (limit > pixels) limit = pixels;
    region[i] = below(3) == 0 ? limit : 1 + below(limit);
    pixels /= region[i];
  }
  return place(image, region);
}

static Part any_part_within(size_t most_bytes) {
  Memory *image = &world.images[below(IMAGES)];
  return any_part(image, image->extent, most_bytes);
}

static Layout packed(const Part *part, size_t offset) {
  return (Layout){{offset, 0, 0}, part->box[0], part->box[0] * part->box[1]};
}

void image_create(Memory *memory, size_t width, size_t height, size_t depth) {
  size_t size = width * height * depth * PIXEL;
  *memory = (Memory){.bytes = random_bytes(size), .size = size, .extent = {width, height, depth}};
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = depth > 1 ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
                         .image_width = width,
                         .image_height = height,
                         .image_depth = depth};
  cl_int status;
  cl_mem handle =
      clCreateImage(world.context, CL_MEM_COPY_HOST_PTR, &format, &shape, memory->bytes, &status);
  check_status(status, "clCreateImage");
  memory->views[0] = (View){memory, handle, 0, size};
}

static void transfer(Part part, bool writes) {
  const View *view = &part.image->views[0];
  Layout host_at = {.row_pitch = part.box[0] + PIXEL * below(4)};
  host_at.slice_pitch = host_at.row_pitch * (part.box[1] + below(2));
  size_t slice_pitch = part.image->extent[2] > 1 ? host_at.slice_pitch : 0;
  size_t size = layout_end(host_at, part.box);
  uint8_t *host = random_bytes(size);
  uint8_t *expected = NULL;
  Step step;
  step_begin(&step, writes ? NULL : view, writes ? view : NULL, below(5) == 0);
  if (writes) {
    box_copy(part.image->bytes, part.at, host, host_at, part.box);
    CL(clEnqueueWriteImage(step.queue->handle, view->handle, step.blocking, part.origin,
                           part.region, host_at.row_pitch, slice_pitch, host, WAITS(step)));
  } else {
    expected = memcpy(malloc(size), host, size);
    box_copy(expected, host_at, part.image->bytes, part.at, part.box);
    CL(clEnqueueReadImage(step.queue->handle, view->handle, step.blocking, part.origin, part.region,
                          host_at.row_pitch, slice_pitch, host, WAITS(step)));
  }
  step_end(&step);
  step_keep(&step, host, expected, size);
}

void image_check_whole(Memory *memory) { transfer(place(memory, memory->extent), false); }

void image_read(void) { transfer(any_part_within(SIZE_MAX), false); }

void image_write(void) { transfer(any_part_within(SIZE_MAX), true); }

void image_fill(void) {
  Part part = any_part_within(SIZE_MAX);
  cl_uint colour[PIXEL];
  for (int i = 0; i < PIXEL; i++) colour[i] = (cl_uint)below(256);
  uint8_t *row = malloc(part.box[0]);
  for (size_t i = 0; i < part.box[0]; i++) row[i] = (uint8_t)colour[i % PIXEL];
  box_copy(part.image->bytes, part.at, row, (Layout){0}, part.box);
  free(row);
  Step step;
  step_begin(&step, NULL, &part.image->views[0], false);
  CL(clEnqueueFillImage(step.queue->handle, step.target->handle, colour, part.origin, part.region,
                        WAITS(step)));
  step_end(&step);
}

void image_copy(void) {
  size_t first = below(IMAGES);
  Memory *target = &world.images[(first + 1 + below(IMAGES - 1)) % IMAGES];
  Part from = any_part(&world.images[first], target->extent, SIZE_MAX);
  Part to = place(target, from.region);
  box_copy(target->bytes, to.at, from.image->bytes, from.at, from.box);
  Step step;
  step_begin(&step, &from.image->views[0], &target->views[0], false);
  CL(clEnqueueCopyImage(step.queue->handle, step.source->handle, step.target->handle, from.origin,
                        to.origin, from.region, WAITS(step)));
  step_end(&step);
}

void image_to_buffer(void) {
  const View *buffer = any_view_for_box_copy(NULL);
  Part part = any_part_within(buffer->size);
  size_t offset = PIXEL * below((buffer->size - part.size) / PIXEL + 1);
  box_copy(buffer->memory->bytes, packed(&part, buffer->offset + offset), part.image->bytes,
           part.at, part.box);
  Step step;
  step_begin(&step, &part.image->views[0], buffer, false);
  CL(clEnqueueCopyImageToBuffer(step.queue->handle, step.source->handle, buffer->handle,
                                part.origin, part.region, offset, WAITS(step)));
  step_end(&step);
}

void image_from_buffer(void) {
  const View *buffer = any_view_for_box_copy(NULL);
  Part part = any_part_within(buffer->size);
  size_t offset = PIXEL * below((buffer->size - part.size) / PIXEL + 1);
  box_copy(part.image->bytes, part.at, buffer->memory->bytes,
           packed(&part, buffer->offset + offset), part.box);
  Step step;
  step_begin(&step, buffer, &part.image->views[0], false);
  CL(clEnqueueCopyBufferToImage(step.queue->handle, buffer->handle, step.target->handle, offset,
                                part.origin, part.region, WAITS(step)));
  step_end(&step);
}

void image_map(void) {
  Part part = any_part_within(SIZE_MAX);
  const View *view = &part.image->views[0];
  bool writes = below(2) == 0;
  Step step;
  step_begin(&step, view, writes ? view : NULL, true);
  Layout at = {0};
  cl_int status;
  uint8_t *mapped = clEnqueueMapImage(
      step.queue->handle, view->handle, CL_TRUE, CL_MAP_READ | (writes ? CL_MAP_WRITE : 0),
      part.origin, part.region, &at.row_pitch, &at.slice_pitch, WAITS(step), &status);
  check_status(status, "clEnqueueMapImage");
  step_end(&step);
  for (size_t z = 0; z < part.box[2]; z++) {
    for (size_t y = 0; y < part.box[1]; y++) {
      uint8_t *model = part.image->bytes + layout_offset(part.at, y, z);
      check_bytes(mapped + layout_offset(at, y, z), model, part.box[0], world.operation);
      if (writes && below(2) == 0) {
        random_fill(&world.random, model, part.box[0]);
        memcpy(mapped + layout_offset(at, y, z), model, part.box[0]);
      }
    }
  }
  CL(clEnqueueUnmapMemObject(step.queue->handle, view->handle, mapped, 0, NULL, &step.event));
  step_end(&step);
}

// Copies a box between the two flat images, and inverts it on the way.
void image_kernel(void) {
  size_t first = below(2);
  Memory *source = &world.images[first];
  Memory *target = &world.images[1 - first];
  Part from = any_part(source, target->extent, SIZE_MAX);
  Part to = part_at(target, (size_t[]){0, 0, 0}, from.region);
  for (size_t y = 0; y < from.box[1]; y++) {
    for (size_t x = 0; x < from.box[0]; x++) {
      target->bytes[layout_offset(to.at, y, 0) + x] =
          (uint8_t)~source->bytes[layout_offset(from.at, y, 0) + x];
    }
  }
  cl_uint4 numbers = {{(cl_uint)from.origin[0], (cl_uint)from.origin[1], (cl_uint)from.region[0],
                       (cl_uint)from.region[1]}};
  Step step;
  step_begin(&step, &source->views[0], &target->views[0], false);
  launch(&step, "invert", step.target->handle, step.source->handle, numbers, from.size / PIXEL);
  step_end(&step);
}
