/* Checks random boxes against the list of their bytes. */
#include "util/box.h"

#include <string.h>

#include "support/expect.h"
#include "support/seeded.h"

enum { ROOM = 512 };

static box any_box(void) {
  box shape = {1 + below(5), 1 + below(4), 1 + below(3), 0, 0};
  shape.row_pitch = shape.row_bytes + below(2) * below(6);
  shape.slice_pitch = shape.row_pitch * shape.rows + below(2) * below(20);
  return shape;
}

static size_t place_of(box shape, size_t packed) {
  size_t row = packed / shape.row_bytes;
  return row / shape.rows * shape.slice_pitch + row % shape.rows * shape.row_pitch +
         packed % shape.row_bytes;
}

static void check_copies(box shape) {
  uint8_t memory[ROOM] = {0};
  uint8_t expected[ROOM] = {0};
  uint8_t packed[ROOM];
  uint8_t back[ROOM];
  size_t offset = below(box_packed_size(shape));
  size_t size = 1 + below(box_packed_size(shape) - offset);
  for (size_t i = 0; i < size; i++) {
    expected[place_of(shape, offset + i)] = packed[i] = (uint8_t)(1 + below(255));
  }
  host_box_scatter(&(host_box){memory, shape}, offset, size, packed);
  EXPECT(memcmp(memory, expected, ROOM) == 0);
  host_box_gather(&(host_box){memory, shape}, offset, size, back);
  EXPECT(memcmp(back, packed, size) == 0);
  EXPECT(box_span(shape) == place_of(shape, box_packed_size(shape) - 1) + 1);
}

static void check_overlap(box a, box b) {
  size_t a_offset = below(60);
  size_t b_offset = below(60);
  bool in_a[ROOM] = {false};
  bool shares = false;
  for (size_t i = 0; i < box_packed_size(a); i++) in_a[a_offset + place_of(a, i)] = true;
  for (size_t i = 0; i < box_packed_size(b); i++) shares |= in_a[b_offset + place_of(b, i)];
  EXPECT(boxes_overlap(a_offset, a, b_offset, b) == shares);
}

int main(void) {
  for (int step = 0; step < 50000; step++) {
    check_copies(any_box());
    check_overlap(any_box(), any_box());
  }
  EXPECT(box_span((box){8, 3, 2, SIZE_MAX / 2, SIZE_MAX}) == SIZE_MAX);
  return 0;
}
