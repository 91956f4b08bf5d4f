#include "util/box.h"

#include <string.h>

#include "util/sizes.h"

size_t box_span(box shape) {
  size_t last_row = size_add(size_times(shape.slices - 1, shape.slice_pitch),
                             size_times(shape.rows - 1, shape.row_pitch));
  return size_add(last_row, shape.row_bytes);
}

static size_t row_offset(box shape, size_t row) {
  return row / shape.rows * shape.slice_pitch + row % shape.rows * shape.row_pitch;
}

bool boxes_overlap(size_t a_offset, box a, size_t b_offset, box b) {
  if (a_offset + box_span(a) <= b_offset || b_offset + box_span(b) <= a_offset) return false;
  size_t a_row = 0;
  size_t b_row = 0;
  while (a_row < a.rows * a.slices && b_row < b.rows * b.slices) {
    size_t a_begin = a_offset + row_offset(a, a_row);
    size_t b_begin = b_offset + row_offset(b, b_row);
    if (a_begin + a.row_bytes <= b_begin) {
      a_row++;
    } else if (b_begin + b.row_bytes <= a_begin) {
      b_row++;
    } else {
      return true;
    }
  }
  return false;
}

/* Where the packed byte `offset` lies, and how many of the next `size` follow it without a gap. */
static uint8_t *locate(const host_box *host, size_t offset, size_t size, size_t *run) {
  box shape = host->shape;
  if (box_is_packed(shape)) {
    *run = size;
    return host->base + offset;
  }
  size_t column = offset % shape.row_bytes;
  *run = size_min(size, shape.row_bytes - column);
  return host->base + row_offset(shape, offset / shape.row_bytes) + column;
}

/* A mapped pointer into shared memory is its own source and target, so nothing need move. */
static void move(uint8_t *to, const uint8_t *from, size_t size) {
  if (to != from) memmove(to, from, size);
}

void host_box_gather(const host_box *from, size_t offset, size_t size, uint8_t *packed) {
  for (size_t done = 0, run = 0; done < size; done += run) {
    const uint8_t *source = locate(from, offset + done, size - done, &run);
    move(packed + done, source, run);
  }
}

void host_box_scatter(const host_box *to, size_t offset, size_t size, const uint8_t *packed) {
  for (size_t done = 0, run = 0; done < size; done += run) {
    uint8_t *target = locate(to, offset + done, size - done, &run);
    move(target, packed + done, run);
  }
}

void host_box_copy(const host_box *from, const host_box *to) {
  uint8_t between[4096];
  size_t size = box_packed_size(from->shape);
  for (size_t offset = 0; offset < size; offset += sizeof between) {
    size_t part = size_min(sizeof between, size - offset);
    host_box_gather(from, offset, part, between);
    host_box_scatter(to, offset, part, between);
  }
}
