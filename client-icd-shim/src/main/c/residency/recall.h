/* The part of a root's record that says what this process knows of bytes that a device holds:
 * copies of some ranges, and digests of blocks. They spare transfers to and from the program, and
 * are never the only copy, so any of them may be forgotten at any time.
 *
 * Like `valid`, they describe the bytes once all planned commands have ended. The record forgets
 * them when a write is planned, when one fails, and when a site closes. */
#ifndef CLPOOL_RESIDENCY_RECALL_H
#define CLPOOL_RESIDENCY_RECALL_H

#include "util/digest.h"
#include "util/hunch.h"
#include "util/list.h"
#include "util/range_set.h"

/* A copy of one range, packed. It does not change once it is filled. */
typedef struct {
  size_t references;
  /* NULL unless it can be found. */
  struct recall *in;
  list in_recall;
  list in_all;
  range bytes;
  /* The command that must complete before it is true, or NULL. */
  void *pending;
  uint8_t data[];
} excerpt;

typedef struct recall {
  /* Oldest first. */
  list excerpts;
  size_t excerpt_count;
  /* One for each block, or NULL. Only those of `digested` are true. */
  digest *digests;
  range_set digested;
  hunch digests_help;
  /* It grows whenever digests that are being made may no longer be true. */
  uint64_t edition;
  /* A kernel was given the means to change it although the record takes it for read-only. */
  bool is_unsure;
  /* Unfinished commands that hold the root, and of which the program knows nothing. */
  size_t unseen_commands;
  /* The argument by which an awaited kernel wrote it, and where that starts; zero once another
   * write is planned. */
  uint64_t result_of;
  size_t result_offset;
} recall;

/* CLPOOL_CACHE_SIZE: the most that all excerpts take together. */
size_t recall_room(void);

/* Unfilled, with one reference. Older ones make room for it. NULL if they cannot. */
excerpt *excerpt_new(range bytes);

/* NULL is allowed. */
void excerpt_release(excerpt *self);

/* Harmless on one that cannot be found. */
void excerpt_withdraw(excerpt *self);

void recall_end(recall *self);

void recall_add(recall *self, excerpt *added);

/* The newest excerpt that has all these bytes, or NULL. */
excerpt *recall_find(recall *self, range bytes);

void recall_forget(recall *self, range bytes);

/* The whole blocks within these bytes of a root of this size, whose last block may be short. */
range recall_blocks_within(range bytes, size_t size);

/* Stores the digests of blocks in memory that is laid out like the root, not yet as true ones. The
 * blocks that had another digest, or none, are added to `changed` unless that is NULL. False if
 * memory ran out. */
bool recall_digest(recall *self, size_t size, const uint8_t *memory, range blocks,
                   range_set *changed);

/* Says that the stored digests of these blocks are true. */
void recall_vouch(recall *self, range blocks);

#endif
