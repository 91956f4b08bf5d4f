/* Cuts a worker's bytes into frames, and lets payloads land in the program's memory. It does no
 * I/O: the caller receives into `inbox_room` and then takes what `inbox_next` offers. */
#ifndef CLPOOL_REMOTE_INBOX_H
#define CLPOOL_REMOTE_INBOX_H

#include <sys/uio.h>

#include "backend/remote/net/frame.h"
#include "clpool/session.pb-c.h"
#include "util/box.h"

/* All zeros is empty. */
typedef struct {
  uint8_t *bytes;
  size_t capacity;
  size_t begin;
  size_t end;
  /* The current frame, once its message is whole. */
  frame_header header;
  Clpool__ToShim *message;
  /* Where the rest of its payload goes. */
  const host_box *target;
  size_t target_offset;
  size_t payload_left;
  /* The last payload was large, so the next frame probably has one too. */
  bool streaming;
} inbox;

typedef enum {
  INBOX_NEEDS_BYTES,
  /* A frame with a payload has begun: call inbox_aim. */
  INBOX_NEEDS_TARGET,
  /* `header` and `message` are whole, and the payload has landed: call inbox_finish_frame. */
  INBOX_HAS_FRAME,
  INBOX_MALFORMED,
} inbox_state;

/* Where to receive: one or two parts, or none if memory ran out. */
int inbox_room(inbox *self, struct iovec parts[2]);
void inbox_mark_received(inbox *self, size_t bytes);

inbox_state inbox_next(inbox *self);

/* The caller has checked that the payload fits in the box from `offset` on. */
void inbox_aim(inbox *self, const host_box *target, size_t offset);

/* Ends the frame, and returns its message, now the caller's. */
Clpool__ToShim *inbox_finish_frame(inbox *self);

/* Forgets all, a half-received frame included. */
void inbox_clear(inbox *self);

#endif
