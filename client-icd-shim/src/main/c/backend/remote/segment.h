/* Memory that a worker on this host shares with us. */
#ifndef CLPOOL_REMOTE_SEGMENT_H
#define CLPOOL_REMOTE_SEGMENT_H

#include "backend/remote/session.h"

typedef struct {
  shared_memory base;
  size_t size;
  /* The session's, and that of a buffer whose maps point into it. */
  size_t references;
} segment;

/* Maps the descriptor that came with this message. False if there is none, or it is unsafe. */
bool segment_attach(session *owner, const Clpool__Segment *message);

/* These bytes of a segment, or NULL if there are none such. */
uint8_t *segment_bytes(const session *owner, uint64_t id, uint64_t offset, uint64_t size);

#endif
