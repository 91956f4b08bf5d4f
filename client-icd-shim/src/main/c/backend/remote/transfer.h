/* The bytes of reads and writes, between the program's memory and a session. */
#ifndef CLPOOL_REMOTE_TRANSFER_H
#define CLPOOL_REMOTE_TRANSFER_H

#include "backend/remote/session.h"

/* Belongs to an order. */
typedef struct transfer {
  session *owner;
  host_box host;
  /* Where a read's bytes land first, unless its base is NULL. */
  host_box copy;
  bool is_read;
  bool is_streaming;
  uint64_t command;
  /* What travelled with the command itself. */
  size_t inline_bytes;
  size_t moved;
  size_t granted;
  /* The last frame that points into the program's memory. */
  uint64_t lent_sequence;
  /* Where each grant that is not yet used up ends, oldest first. */
  list grants;
  /* In the session's `reads`, or while there are grants in its `granted`. */
  list in_session;
} transfer;

/* Lets the worker ask for or deliver the bytes of `host`. NULL if memory ran out. */
transfer *transfer_open(session *owner, host_box host, bool is_read);

/* Frees it, and returns whether all the bytes moved. */
bool transfer_close(transfer *self);

/* Whether a frame that may have to be sent again still points into the program's memory. */
bool transfer_is_lent(const transfer *self);

/* Whether the kernel has bulk data to move, for which it needs the core that a spin would take. */
bool transfer_any_is_streaming(void);

/* The rest is for the busy thread, and returns false for a message that makes no sense. Copies to
 * and from segments are made without the lock. */
bool transfer_take_grant(session *owner, const Clpool__Grant *grant);
bool transfer_aim_payload(session *owner);
bool transfer_take_data(session *owner, const Clpool__Data *data, size_t payload_size);

/* Posts one chunk of the granted write whose turn it is. False if there is none. */
bool transfer_post_chunk(session *owner);

#endif
