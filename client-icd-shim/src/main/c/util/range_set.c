#include "util/range_set.h"

#include <stdlib.h>
#include <string.h>

#include "util/sizes.h"

/* The index of the first range that ends after `position`. */
static size_t first_ending_after(const range_set *set, size_t position) {
  size_t low = 0;
  size_t high = set->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (set->ranges[middle].end > position) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/* Replaces the ranges from `first` up to `last` with `count` others. */
static bool splice(range_set *set, size_t first, size_t last, const range *others, size_t count) {
  size_t total = set->count - (last - first) + count;
  if (total > set->capacity || !set->ranges) {
    size_t capacity = size_max(2, total * 2);
    range *larger = realloc(set->ranges, capacity * sizeof *larger);
    if (!larger) return false;
    set->ranges = larger;
    set->capacity = capacity;
  }
  memmove(set->ranges + first + count, set->ranges + last, (set->count - last) * sizeof(range));
  memcpy(set->ranges + first, others, count * sizeof(range));
  set->count = total;
  return true;
}

bool range_set_add(range_set *set, range added) {
  if (range_set_covers(set, added)) return true;
  size_t first = added.begin == 0 ? 0 : first_ending_after(set, added.begin - 1);
  size_t last = first;
  for (; last < set->count && set->ranges[last].begin <= added.end; last++) {
    added.begin = size_min(added.begin, set->ranges[last].begin);
    added.end = size_max(added.end, set->ranges[last].end);
  }
  return splice(set, first, last, &added, 1);
}

bool range_set_remove(range_set *set, range removed) {
  if (!range_set_touches(set, removed)) return true;
  size_t first = first_ending_after(set, removed.begin);
  size_t last = first;
  while (last < set->count && set->ranges[last].begin < removed.end) last++;
  range kept[2];
  size_t count = 0;
  if (set->ranges[first].begin < removed.begin) {
    kept[count++] = (range){set->ranges[first].begin, removed.begin};
  }
  if (set->ranges[last - 1].end > removed.end) {
    kept[count++] = (range){removed.end, set->ranges[last - 1].end};
  }
  return splice(set, first, last, kept, count);
}

bool range_set_first_in(const range_set *set, range within, range *found) {
  size_t at = first_ending_after(set, within.begin);
  if (within.begin >= within.end || at == set->count || set->ranges[at].begin >= within.end) {
    return false;
  }
  found->begin = size_max(within.begin, set->ranges[at].begin);
  found->end = size_min(within.end, set->ranges[at].end);
  return true;
}

bool range_set_first_gap(const range_set *set, range within, range *found) {
  size_t at = first_ending_after(set, within.begin);
  if (at < set->count && set->ranges[at].begin <= within.begin)
    within.begin = set->ranges[at++].end;
  if (at < set->count) within.end = size_min(within.end, set->ranges[at].begin);
  *found = within;
  return within.begin < within.end;
}

bool range_set_first_only_in(const range_set *set, const range_set *without, range within,
                             range *found) {
  range gap;
  for (; range_set_first_gap(without, within, &gap); within.begin = gap.end) {
    if (range_set_first_in(set, gap, found)) return true;
  }
  return false;
}

bool range_set_covers(const range_set *set, range wanted) {
  range gap;
  return !range_set_first_gap(set, wanted, &gap);
}

bool range_set_touches(const range_set *set, range wanted) {
  range part;
  return range_set_first_in(set, wanted, &part);
}

size_t range_set_size(const range_set *set, range within) {
  size_t size = 0;
  for (range part; range_set_first_in(set, within, &part); within.begin = part.end) {
    size += range_size(part);
  }
  return size;
}

void range_set_clear(range_set *set) {
  free(set->ranges);
  *set = (range_set){0};
}
