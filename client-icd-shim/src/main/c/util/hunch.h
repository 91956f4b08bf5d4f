/* Whether to spend something on a guess. A guess that keeps failing is tried only now and then.
 * All zeros is a hunch that has not failed yet. */
#ifndef CLPOOL_UTIL_HUNCH_H
#define CLPOOL_UTIL_HUNCH_H

#include <stdbool.h>

enum { HUNCH_TRIES = 4, HUNCH_RESTS = 64 };

typedef struct {
  /* The chances to act on it since it last came true. */
  unsigned chances;
} hunch;

static inline bool hunch_is_worth_a_try(hunch *self) {
  return self->chances++ % (HUNCH_TRIES + HUNCH_RESTS) < HUNCH_TRIES;
}

static inline void hunch_came_true(hunch *self) { self->chances = 0; }

#endif
