/* Rows of bytes at regular distances: the shape of every transfer. */
#ifndef CLPOOL_UTIL_BOX_H
#define CLPOOL_UTIL_BOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each count is at least 1, and rows do not overlap. */
typedef struct {
  size_t row_bytes;
  size_t rows;
  size_t slices;
  size_t row_pitch;
  size_t slice_pitch;
} box;

/* A box in the program's memory. */
typedef struct {
  uint8_t *base;
  box shape;
} host_box;

static inline box box_of_bytes(size_t size) { return (box){size, 1, 1, size, size}; }

static inline size_t box_packed_size(box shape) {
  return shape.row_bytes * shape.rows * shape.slices;
}

/* From the first byte to just past the last; SIZE_MAX if that overflows. */
size_t box_span(box shape);

static inline bool box_is_packed(box shape) { return box_span(shape) == box_packed_size(shape); }

/* Whether two boxes that start at these offsets share a byte. */
bool boxes_overlap(size_t a_offset, box a, size_t b_offset, box b);

/* Copy `size` bytes, from `offset` in the box's packed order, out of it or into it. */
void host_box_gather(const host_box *from, size_t offset, size_t size, uint8_t *packed);
void host_box_scatter(const host_box *to, size_t offset, size_t size, const uint8_t *packed);

/* Between two boxes of one packed size. */
void host_box_copy(const host_box *from, const host_box *to);

#endif
