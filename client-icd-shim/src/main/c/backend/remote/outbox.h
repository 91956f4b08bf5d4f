/* The frames on their way to a worker, kept until it acknowledges them. Bytes never move once
 * added, so a thread can send them without the lock while others add more. All zeros is empty. */
#ifndef CLPOOL_REMOTE_OUTBOX_H
#define CLPOOL_REMOTE_OUTBOX_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <sys/uio.h>

#include "util/box.h"

typedef struct outbox_block outbox_block;

typedef struct {
  outbox_block *first;
  outbox_block *last;
  outbox_block *spare;
  /* The next byte to send. */
  outbox_block *cursor;
  size_t cursor_offset;
  size_t unsent_bytes;
  uint64_t last_sequence;
  uint64_t acknowledged;
} outbox;

/* A part of a box in the program's memory. */
typedef struct {
  const host_box *source;
  size_t offset;
  size_t size;
  /* The memory stays unchanged until the frame is acknowledged, so it need not be copied. */
  bool lent;
} payload;

/* `message` and `data` may be NULL. False if memory ran out. */
bool outbox_add(outbox *self, const ProtobufCMessage *message, bool sequenced,
                uint64_t acknowledgement, const payload *data);

/* The unsent bytes, or the first of them. Returns the number of parts. */
int outbox_unsent(const outbox *self, struct iovec *parts, int most);
void outbox_mark_sent(outbox *self, size_t bytes);

/* These three only while no send is under way. */
void outbox_acknowledge(outbox *self, uint64_t sequence);
/* For a new connection: all after `sequence` is unsent again, and carries this acknowledgement. */
void outbox_rewind(outbox *self, uint64_t sequence, uint64_t acknowledgement);
void outbox_clear(outbox *self);

#endif
