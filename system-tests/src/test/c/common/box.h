// The reference for rectangular transfers: boxes of bytes in pitched memory.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Where a box lies. origin[0] and the pitches count bytes.
typedef struct {
  size_t origin[3];
  size_t row_pitch;
  size_t slice_pitch;
} Layout;

static inline size_t layout_offset(Layout at, size_t y, size_t z) {
  return at.origin[0] + (at.origin[1] + y) * at.row_pitch + (at.origin[2] + z) * at.slice_pitch;
}

// One past the box's last byte.
static inline size_t layout_end(Layout at, const size_t box[3]) {
  return layout_offset(at, box[1] - 1, box[2] - 1) + box[0];
}

static inline void box_copy(uint8_t *target, Layout to, const uint8_t *source, Layout from,
                            const size_t box[3]) {
  for (size_t z = 0; z < box[2]; z++) {
    for (size_t y = 0; y < box[1]; y++) {
      memcpy(target + layout_offset(to, y, z), source + layout_offset(from, y, z), box[0]);
    }
  }
}
