/* What the commands share that move bytes between a device and this process's memory. */
#ifndef CLPOOL_OPS_CROSSING_H
#define CLPOOL_OPS_CROSSING_H

#include "graph/command.h"

typedef struct {
  command base;
  region part;
  host_box host;
  /* A read that brings the digests of its part. */
  bool gives_digests;
} crossing;

/* For their kinds. */
bool crossing_send_read(command *base);
bool crossing_send_write(command *base);
void crossing_describe(const command *base, trace_span *span);

#endif
