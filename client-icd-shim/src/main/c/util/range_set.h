/* A set of bytes, as sorted ranges that neither overlap nor touch. All zeros is an empty set. */
#ifndef CLPOOL_UTIL_RANGE_SET_H
#define CLPOOL_UTIL_RANGE_SET_H

#include <stdbool.h>
#include <stddef.h>

/* From `begin` up to, but without, `end`. */
typedef struct {
  size_t begin;
  size_t end;
} range;

typedef struct {
  range *ranges;
  size_t count;
  size_t capacity;
} range_set;

static inline size_t range_size(range self) { return self.end - self.begin; }

static inline bool ranges_overlap(range a, range b) { return a.begin < b.end && b.begin < a.end; }

/* False, with the set unchanged, if memory ran out. */
bool range_set_add(range_set *set, range added);
bool range_set_remove(range_set *set, range removed);

/* The first part of `within` that is in the set, or that is not. False if there is none. */
bool range_set_first_in(const range_set *set, range within, range *found);
bool range_set_first_gap(const range_set *set, range within, range *found);

/* The same for a part that is in the set and not in `without`. */
bool range_set_first_only_in(const range_set *set, const range_set *without, range within,
                             range *found);

bool range_set_covers(const range_set *set, range wanted);
bool range_set_touches(const range_set *set, range wanted);

/* How many bytes of `within` are in the set. */
size_t range_set_size(const range_set *set, range within);
void range_set_clear(range_set *set);

#endif
