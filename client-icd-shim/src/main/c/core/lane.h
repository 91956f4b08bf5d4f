/* A worker's queue, as the shim sees it: the commands sent to it, and those that wait for room. */
#ifndef CLPOOL_CORE_LANE_H
#define CLPOOL_CORE_LANE_H

#include "core/context.h"

/* session.proto's limits. */
enum { LANE_MOST_COMMANDS = 4096, LANE_MOST_INLINE_BYTES = 4 << 20 };

typedef struct lane {
  object base;
  /* Whoever holds the lane also holds the seat's context. */
  seat *seat;
  uint64_t id;
  list in_all;
  list sent;
  size_t sent_count;
  size_t inline_bytes;
  list backlog;
} lane;

/* The seat has a session. NULL if memory ran out. */
lane *lane_create(seat *where, bool profiling);

/* The seat's service lane, not retained. NULL if memory ran out. */
lane *lane_for_service(seat *where);

/* Every lane, by `in_all`. */
list *lane_all(void);

#endif
