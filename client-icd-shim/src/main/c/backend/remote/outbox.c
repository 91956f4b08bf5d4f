#include "backend/remote/outbox.h"

#include <stdlib.h>

#include "backend/remote/net/frame.h"
#include "util/sizes.h"

enum { BLOCK_SIZE = 32 << 10, LENDING_BLOCK_SIZE = 256 };

/* Whole frames. The last one's payload may be lent, and then the block takes no more. */
struct outbox_block {
  outbox_block *next;
  size_t capacity;
  size_t used;
  uint64_t last_sequence;
  uint8_t *lent;
  size_t lent_size;
  uint8_t bytes[];
};

static size_t size_of(const outbox_block *block) { return block->used + block->lent_size; }

static outbox_block *room_for(outbox *self, size_t size, size_t usual_capacity) {
  outbox_block *last = self->last;
  if (last && !last->lent && last->capacity - last->used >= size) return last;
  size_t capacity = size_max(size, usual_capacity);
  outbox_block *block = NULL;
  if (capacity == BLOCK_SIZE && self->spare) {
    block = self->spare;
    self->spare = NULL;
  } else {
    block = malloc(sizeof *block + capacity);
    if (!block) return NULL;
  }
  *block = (outbox_block){.capacity = capacity, .last_sequence = self->last_sequence};
  if (last) {
    last->next = block;
  } else {
    self->first = self->cursor = block;
    self->cursor_offset = 0;
  }
  self->last = block;
  return block;
}

bool outbox_add(outbox *self, const ProtobufCMessage *message, bool sequenced,
                uint64_t acknowledgement, const payload *data) {
  size_t message_size = message ? protobuf_c_message_get_packed_size(message) : 0;
  size_t payload_size = data ? data->size : 0;
  bool lends = data && data->lent && box_is_packed(data->source->shape);
  size_t size = FRAME_HEADER_SIZE + message_size + (lends ? 0 : payload_size);
  outbox_block *block = room_for(self, size, lends ? LENDING_BLOCK_SIZE : BLOCK_SIZE);
  if (!block) return false;

  if (sequenced) block->last_sequence = ++self->last_sequence;
  frame_header header = {(uint32_t)message_size, (uint32_t)payload_size,
                         sequenced ? self->last_sequence : 0, acknowledgement};
  uint8_t *at = block->bytes + block->used;
  frame_header_encode(&header, at);
  at += FRAME_HEADER_SIZE;
  if (message) protobuf_c_message_pack(message, at);
  if (lends) {
    block->lent = data->source->base + data->offset;
    block->lent_size = payload_size;
  } else if (data) {
    host_box_gather(data->source, data->offset, payload_size, at + message_size);
  }
  block->used += size;
  self->unsent_bytes += FRAME_HEADER_SIZE + message_size + payload_size;
  return true;
}

int outbox_unsent(const outbox *self, struct iovec *parts, int most) {
  int count = 0;
  size_t offset = self->cursor_offset;
  for (outbox_block *block = self->cursor; block && count + 2 <= most; block = block->next) {
    if (offset < block->used) {
      parts[count++] = (struct iovec){block->bytes + offset, block->used - offset};
    }
    size_t lent_sent = offset > block->used ? offset - block->used : 0;
    if (lent_sent < block->lent_size) {
      parts[count++] = (struct iovec){block->lent + lent_sent, block->lent_size - lent_sent};
    }
    offset = 0;
  }
  return count;
}

void outbox_mark_sent(outbox *self, size_t bytes) {
  self->unsent_bytes -= bytes;
  self->cursor_offset += bytes;
  while (self->cursor && self->cursor->next && self->cursor_offset >= size_of(self->cursor)) {
    self->cursor_offset -= size_of(self->cursor);
    self->cursor = self->cursor->next;
  }
}

static void drop_first(outbox *self) {
  outbox_block *block = self->first;
  self->first = block->next;
  if (!self->first) self->last = NULL;
  if (self->cursor == block) {
    self->cursor = block->next;
    self->cursor_offset = 0;
  }
  if (block->capacity == BLOCK_SIZE && !self->spare) {
    self->spare = block;
  } else {
    free(block);
  }
}

void outbox_acknowledge(outbox *self, uint64_t sequence) {
  if (sequence > self->acknowledged) self->acknowledged = sequence;
  while (self->first && self->first->last_sequence <= sequence &&
         (self->cursor != self->first || self->cursor_offset == size_of(self->first))) {
    drop_first(self);
  }
}

void outbox_rewind(outbox *self, uint64_t sequence, uint64_t acknowledgement) {
  while (self->first && self->first->last_sequence <= sequence) drop_first(self);
  self->cursor = self->first;
  self->cursor_offset = 0;
  self->unsent_bytes = 0;
  size_t acknowledged_bytes = 0;
  for (outbox_block *block = self->first; block; block = block->next) {
    self->unsent_bytes += size_of(block);
    for (size_t at = 0; at < block->used;) {
      frame_header header;
      frame_header_decode(block->bytes + at, &header);
      header.acknowledgement = acknowledgement;
      frame_header_encode(&header, block->bytes + at);
      at += FRAME_HEADER_SIZE + (size_t)header.message_size + header.payload_size;
      /* Only the first block can still hold such frames. */
      if (header.sequence != 0 && header.sequence <= sequence) acknowledged_bytes = at;
    }
  }
  outbox_mark_sent(self, acknowledged_bytes);
}

void outbox_clear(outbox *self) {
  while (self->first) drop_first(self);
  free(self->spare);
  *self = (outbox){.last_sequence = self->last_sequence};
}
