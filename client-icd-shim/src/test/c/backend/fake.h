/* A backend with no process, socket or driver. A seed decides all that it does: in which order
 * queues and threads run, when answers come, and what goes wrong.
 *
 * Every program has one kernel, `mix(global const uchar *in, global uchar *out, uchar term)`, which
 * sets out[i] to out[i] * 3 + in[i] + term. If the source is "variables", term also counts the
 * program's launches on that worker. Both pointers may lead into allocations. */
#ifndef CLPOOL_TEST_FAKE_H
#define CLPOOL_TEST_FAKE_H

#include "backend/backend.h"

enum { FAKE_DEVICES = 3, FAKE_NODES = 3 };

/* How often each thing happens, in a thousand chances. */
typedef struct {
  unsigned refuses_memory;
  unsigned fails_midway;
  unsigned finds_no_link;
  unsigned breaks_link;
  unsigned fails_to_reach;
  unsigned loses_worker;
  unsigned moves;
  unsigned parks;
} fake_odds;

typedef struct {
  size_t refused;
  size_t failed;
  size_t relayed;
  size_t lost;
  size_t left;
  size_t stayed;
  size_t launches;
  /* Launches that were handed back half done. */
  size_t interrupted;
  size_t orders;
  /* In which anything could happen, as a thread waited. */
  size_t turns;
  size_t bytes_read;
  size_t bytes_written;
} fake_counts;

extern fake_odds fake_chances;
extern fake_counts fake_count;
/* The last objection to leaving. */
extern char fake_objection[256];

void fake_seed(uint64_t seed);
size_t fake_random(size_t below);

/* The rest take the lock. Lets that many things happen; or all, until nothing is left to do. */
void fake_run(size_t steps);
void fake_settle(void);

void fake_move(uint32_t slot, size_t node);
void fake_park(size_t node);
void fake_kill(size_t node);
void fake_set_addressing(uint32_t slot, addressing way);
size_t fake_node_of(uint32_t slot);

/* On the workers that live: their memory objects and programs. */
size_t fake_object_count(size_t node);

#endif
