#include "source/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 64 * 1024, FIRST_CAPACITY = 4 };

struct pp_block {
  struct pp_block *previous;
  size_t size;
  alignas(max_align_t) char bytes[];
};

_Noreturn void pp_give_up(pp_budget *budget, bundle_status status, const char *problem) {
  budget->status = status;
  budget->problem = problem;
  longjmp(budget->escape, 1);
}

void pp_spend(pp_budget *budget, size_t steps) {
  if (steps > budget->steps_left) {
    pp_give_up(budget, BUNDLE_TOO_LARGE,
               "following the headers and macros takes too long; look for a header or a macro "
               "that repeats itself without end");
  }
  budget->steps_left -= steps;
}

static void add_block(pp_arena *arena, size_t size) {
  pp_budget *budget = arena->budget;
  if (size > budget->bytes_left) {
    pp_give_up(budget, BUNDLE_TOO_LARGE,
               "following the headers and macros takes too much memory; look for a header or a "
               "macro that repeats itself without end");
  }
  struct pp_block *block = malloc(sizeof(*block) + size);
  if (!block) pp_give_up(budget, BUNDLE_NO_MEMORY, "out of memory");
  budget->bytes_left -= size;
  block->previous = arena->last;
  block->size = size;
  arena->last = block;
  arena->used = 0;
}

void *pp_allocate(pp_arena *arena, size_t size) {
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  pp_spend(arena->budget, 1 + size / 256);
  if (!arena->last || size > arena->last->size - arena->used) {
    add_block(arena, size > BLOCK_BYTES ? size : BLOCK_BYTES);
  }
  char *memory = arena->last->bytes + arena->used;
  arena->used += size;
  return memset(memory, 0, size);
}

void pp_release(pp_arena *arena, const pp_arena *mark) {
  while (arena->last && (!mark || arena->last != mark->last)) {
    struct pp_block *block = arena->last;
    arena->last = block->previous;
    arena->budget->bytes_left += block->size;
    free(block);
  }
  arena->used = mark ? mark->used : 0;
}

void *pp_grow(pp_arena *arena, void *items, size_t count, size_t item_size) {
  if (!items) return pp_allocate(arena, FIRST_CAPACITY * item_size);
  if (count < FIRST_CAPACITY || (count & (count - 1)) != 0) return items;
  return memcpy(pp_allocate(arena, 2 * count * item_size), items, count * item_size);
}
