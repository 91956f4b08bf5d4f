/* Memory and effort for one call of bundle_source. Running out of either leaves by longjmp, so
 * that no caller checks, and none may hold anything but arena memory across an allocation. */
#ifndef CLPOOL_SOURCE_ARENA_H
#define CLPOOL_SOURCE_ARENA_H

#include <setjmp.h>
#include <stddef.h>

#include "source/terms.h"

/* Effort is counted, not timed, so that a source passes or fails alike on every machine. */
typedef struct {
  jmp_buf escape;
  bundle_status status;
  const char *problem;
  size_t bytes_left;
  size_t steps_left;
} pp_budget;

_Noreturn void pp_give_up(pp_budget *budget, bundle_status status, const char *problem);
void pp_spend(pp_budget *budget, size_t steps);

/* A copy of an arena is a mark to which pp_release can return. */
typedef struct {
  pp_budget *budget;
  struct pp_block *last;
  size_t used;
} pp_arena;

/* Gives zeroed memory. */
void *pp_allocate(pp_arena *arena, size_t size);

/* Frees all that was allocated since the mark, or everything if it is NULL. */
void pp_release(pp_arena *arena, const pp_arena *mark);

/* Gives the array, moved if need be, with room for one more item. It must have grown from NULL
 * by this function alone, which infers the capacity from the count. */
void *pp_grow(pp_arena *arena, void *items, size_t count, size_t item_size);

#define PP_APPEND(arena, items, count, item)                          \
  do {                                                                \
    (items) = pp_grow((arena), (items), (count), sizeof((items)[0])); \
    (items)[(count)] = (item);                                        \
    (count)++;                                                        \
  } while (0)

#endif
