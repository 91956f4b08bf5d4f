/* The geometry of memory.h's regions. */
#include "objects/memory.h"
#include "util/sizes.h"

region region_of_buffer(cl_mem buffer, size_t offset, box shape) {
  region self = {.memory = buffer->root, .origin = {buffer->bytes.begin + offset}};
  if (box_is_packed(shape)) shape = box_of_bytes(box_packed_size(shape));
  self.size[0] = shape.row_bytes;
  self.size[1] = shape.rows;
  self.size[2] = shape.slices;
  if (shape.rows * shape.slices > 1) {
    self.row_pitch = shape.row_pitch;
    self.slice_pitch = shape.slice_pitch;
  }
  return self;
}

/* For an image over a buffer. */
static size_t offset_of(cl_mem image, const size_t origin[3]) {
  return origin[0] * image->pixel_size + origin[1] * image->row_pitch;
}

static box shape_of(cl_mem image, const size_t size[3]) {
  return (box){size[0] * image->pixel_size, size[1], 1, image->row_pitch,
               size[1] * image->row_pitch};
}

region region_of_pixels(cl_mem image, const size_t origin[3], const size_t size[3]) {
  return (region){.memory = image,
                  .origin = {origin[0], origin[1], origin[2]},
                  .size = {size[0], size[1], size[2]}};
}

region region_of_image(cl_mem image, const size_t origin[3], const size_t size[3]) {
  return image->parent ? region_of_buffer(image, offset_of(image, origin), shape_of(image, size))
                       : region_of_pixels(image, origin, size);
}

region region_of_all(cl_mem root) {
  if (memory_is_image(root)) return region_of_image(root, (size_t[3]){0}, root->extent);
  return region_of_buffer(root, 0, box_of_bytes(root->size));
}

region region_take(cl_mem root, range *bytes, size_t most_bytes) {
  size_t wanted = size_min(bytes->end - bytes->begin, most_bytes);
  region taken;
  if (memory_is_image(root)) {
    size_t row_bytes = root->extent[0] * root->pixel_size;
    size_t height = root->extent[1];
    size_t first = bytes->begin / row_bytes;
    size_t rows = size_max(1, wanted / row_bytes);
    size_t origin[3] = {0, first % height, first / height};
    size_t size[3] = {root->extent[0], size_min(rows, height - origin[1]), 1};
    if (size[1] == height) size[2] = rows / height;
    taken = region_of_image(root, origin, size);
  } else {
    taken = region_of_buffer(root, bytes->begin, box_of_bytes(wanted));
  }
  bytes->begin += region_packed_size(&taken);
  return taken;
}

static size_t unit_of(const region *self) {
  return memory_is_image(self->memory) ? self->memory->pixel_size : 1;
}

size_t region_packed_size(const region *self) {
  return self->size[0] * unit_of(self) * self->size[1] * self->size[2];
}

static box shape_in_buffer(const region *self) {
  return (box){self->size[0], self->size[1], self->size[2], self->row_pitch, self->slice_pitch};
}

range region_bounds(const region *self) {
  cl_mem memory = self->memory;
  if (!memory_is_image(memory)) {
    return (range){self->origin[0], self->origin[0] + box_span(shape_in_buffer(self))};
  }
  if (memory->parent) {
    size_t begin = memory->bytes.begin + offset_of(memory, self->origin);
    return (range){begin, begin + box_span(shape_of(memory, self->size))};
  }
  size_t row_bytes = memory->extent[0] * memory->pixel_size;
  size_t first = self->origin[2] * memory->extent[1] + self->origin[1];
  size_t rows = (self->size[2] - 1) * memory->extent[1] + self->size[1];
  return (range){first * row_bytes, (first + rows) * row_bytes};
}

bool region_is_solid(const region *self) {
  range bounds = region_bounds(self);
  return bounds.end - bounds.begin == region_packed_size(self);
}

host_box region_in_host(const region *self, uint8_t *host) {
  cl_mem memory = self->memory;
  if (!memory_is_image(memory)) return (host_box){host + self->origin[0], shape_in_buffer(self)};
  /* The second coordinate of a 1D array counts its slices. */
  size_t y_pitch =
      memory->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? memory->slice_pitch : memory->row_pitch;
  size_t offset = self->origin[0] * memory->pixel_size + self->origin[1] * y_pitch +
                  self->origin[2] * memory->slice_pitch;
  box shape = {self->size[0] * memory->pixel_size, self->size[1], self->size[2], y_pitch,
               memory->slice_pitch};
  return (host_box){host + offset, shape};
}
