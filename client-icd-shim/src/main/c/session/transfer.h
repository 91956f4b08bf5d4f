/* The bytes of reads and writes, between the program's memory and a session. */
#ifndef CLPOOL_SESSION_TRANSFER_H
#define CLPOOL_SESSION_TRANSFER_H

#include "session/session.h"

/* Lives in its command. */
typedef struct {
  host_box host;
  bool is_read;
  bool is_streaming;
  /* The command's id while the transfer is open, else zero. */
  uint64_t command;
  size_t moved;
  size_t granted;
  /* The last frame that points into the program's memory. */
  uint64_t lent_sequence;
  /* Where each grant that is not yet used up ends, oldest first. */
  list grants;
  /* In the session's `reads`, or while there are grants in its `granted`. */
  list in_session;
} transfer;

/* Lets the worker ask for or deliver the bytes of `host`. False if memory ran out. */
bool transfer_open(session *owner, transfer *self, uint64_t command, bool is_read);

/* Returns whether all the bytes moved. Harmless, and true, for one that is not open. */
bool transfer_close(session *owner, transfer *self);

/* Whether a frame that may have to be sent again still points into the program's memory. */
bool transfer_is_lent(const session *owner, const transfer *self);

/* Whether the kernel has bulk data to move, for which it needs the core that a spin would take. */
bool transfer_any_is_streaming(void);

/* Whether an open read may still land in this memory. */
bool transfer_may_land_in(const session *owner, const host_box *host);

/* The rest is for the busy thread, and returns false for a message that makes no sense. Copies to
 * and from segments are made without the lock. */
bool transfer_take_grant(session *owner, const Clpool__Grant *grant);
bool transfer_aim_payload(session *owner);
bool transfer_take_data(session *owner, const Clpool__Data *data, size_t payload_size);

/* Posts one chunk of the granted write whose turn it is. False if there is none. */
bool transfer_post_chunk(session *owner);

#endif
