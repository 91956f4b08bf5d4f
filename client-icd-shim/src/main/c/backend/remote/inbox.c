#include "backend/remote/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "util/sizes.h"

enum {
  USUAL_CAPACITY = 256 << 10,
  /* Bytes read along with a header must be copied, so between large payloads few are read. */
  READ_AHEAD_WHEN_STREAMING = 512,
  READ_AHEAD = 16 << 10,
};

static size_t buffered(const inbox *self) { return self->end - self->begin; }

static bool lands_directly(const inbox *self) {
  return self->payload_left > 0 && self->target && box_is_packed(self->target->shape);
}

/* How many bytes the buffer must hold at once for the next step. */
static size_t needed(const inbox *self) {
  frame_header header;
  if (self->message || buffered(self) < FRAME_HEADER_SIZE ||
      !frame_header_decode(self->bytes + self->begin, &header)) {
    return FRAME_HEADER_SIZE;
  }
  return FRAME_HEADER_SIZE + (size_t)header.message_size;
}

int inbox_room(inbox *self, struct iovec parts[2]) {
  size_t whole = needed(self);
  size_t capacity = size_max(USUAL_CAPACITY, size_max(whole, buffered(self)));
  if (self->begin > 0) {
    memmove(self->bytes, self->bytes + self->begin, buffered(self));
    self->end -= self->begin;
    self->begin = 0;
  }
  if (capacity != self->capacity) {
    uint8_t *resized = realloc(self->bytes, capacity);
    if (!resized) return 0;
    self->bytes = resized;
    self->capacity = capacity;
  }
  int count = 0;
  size_t wanted = self->streaming ? READ_AHEAD_WHEN_STREAMING : READ_AHEAD;
  if (lands_directly(self)) {
    parts[count++] = (struct iovec){self->target->base + self->target_offset, self->payload_left};
  } else {
    wanted += self->message ? self->payload_left : whole;
  }
  parts[count++] = (struct iovec){self->bytes + self->end, size_min(wanted, capacity - self->end)};
  return count;
}

void inbox_mark_received(inbox *self, size_t bytes) {
  size_t landed = lands_directly(self) ? size_min(bytes, self->payload_left) : 0;
  self->target_offset += landed;
  self->payload_left -= landed;
  self->end += bytes - landed;
}

inbox_state inbox_next(inbox *self) {
  if (!self->message) {
    if (buffered(self) < FRAME_HEADER_SIZE) return INBOX_NEEDS_BYTES;
    const uint8_t *frame = self->bytes + self->begin;
    if (!frame_header_decode(frame, &self->header)) return INBOX_MALFORMED;
    size_t size = self->header.message_size;
    if (buffered(self) < FRAME_HEADER_SIZE + size) return INBOX_NEEDS_BYTES;
    self->message = clpool__to_shim__unpack(NULL, size, frame + FRAME_HEADER_SIZE);
    if (!self->message) return INBOX_MALFORMED;
    self->begin += FRAME_HEADER_SIZE + size;
    self->payload_left = self->header.payload_size;
    self->streaming = self->payload_left > READ_AHEAD;
  }
  if (self->payload_left == 0) return INBOX_HAS_FRAME;
  if (!self->target) return INBOX_NEEDS_TARGET;
  size_t size = size_min(buffered(self), self->payload_left);
  host_box_scatter(self->target, self->target_offset, size, self->bytes + self->begin);
  self->begin += size;
  self->target_offset += size;
  self->payload_left -= size;
  return self->payload_left == 0 ? INBOX_HAS_FRAME : INBOX_NEEDS_BYTES;
}

void inbox_aim(inbox *self, const host_box *target, size_t offset) {
  self->target = target;
  self->target_offset = offset;
}

Clpool__ToShim *inbox_finish_frame(inbox *self) {
  Clpool__ToShim *message = self->message;
  self->message = NULL;
  self->target = NULL;
  return message;
}

void inbox_clear(inbox *self) {
  if (self->message) clpool__to_shim__free_unpacked(self->message, NULL);
  free(self->bytes);
  *self = (inbox){0};
}
