/* Which holder has which bytes of a root memory object.
 *
 * A holder's `valid` bytes are those that it will have once all planned commands have ended, and
 * its `held` bytes follow the commands that have. When a planned command fails, nothing more is
 * planned for its memory until the rest have ended, and `valid` then starts again from `held`. So a
 * command that never started leaves every byte where it was.
 *
 * What was never written is valid nowhere, reads as zeros everywhere, and never moves. */
#ifndef CLPOOL_RESIDENCY_RECORD_H
#define CLPOOL_RESIDENCY_RECORD_H

#include "residency/recall.h"
#include "residency/site.h"

/* One holder's copy. */
typedef struct replica {
  struct replica *next;
  struct record *record;
  /* Retained. A copy in this process has none, and has `bytes`, laid out as a map would be. */
  site *site;
  list in_site;
  uint8_t *bytes;
  range_set valid;
  range_set held;
  /* The accesses of unfinished commands: those without which bytes here are not valid, and other
   * writers. */
  list arrivals;
  list writers;
} replica;

typedef struct record {
  attachment base;
  cl_mem root;
  /* The holders start with these two. `on_host` is the memory that the program gave, or a twin of
   * it; else it holds the first contents until a device has them, and is where maps point. `parked`
   * holds what was taken off a device that had nowhere to go. */
  replica on_host;
  replica parked;
  /* `on_host` is the program's own memory, or must stay where it is. */
  bool is_host_borrowed;
  bool is_host_kept;
  /* The program sees what commands write, with no read or map. */
  bool is_in_sight;
  /* If it is a worker's storage; and until that site closes, that it is. */
  shared_memory *shared;
  const site *shared_with;
  /* Transfers from this process that have not ended. */
  size_t uploads;
  /* What a failed command was to write, as of the commands that have completed. */
  range_set lost;
  /* A planned command has failed, so what is `valid` may not come true. */
  bool is_in_doubt;
  /* Memory ran out while the record changed, so nothing can be trusted. */
  bool is_untracked;
  recall known;
  /* A command for which every other command of the program that uses the root must wait. */
  void *claimant;
} record;

#define EACH_HOLDER(holder, of) \
  for (replica * (holder) = &(of)->on_host; (holder); (holder) = (holder)->next)

typedef enum {
  ACCESS_READ,
  /* Reads, and may write any of it. */
  ACCESS_UPDATE,
  ACCESS_OVERWRITE,
  /* Writes a part, and keeps the rest. */
  ACCESS_PATCH,
  /* Brings valid bytes from another holder. */
  ACCESS_ARRIVE,
} access_kind;

/* What one command does to one range. */
typedef struct {
  void *owner;
  /* Retained. The range is its root's. */
  cl_mem memory;
  record *record;
  range bytes;
  access_kind kind;
  /* The program has not said that the command uses it, so no call of its may wait for that. */
  bool is_presumed;
  /* From when a write or an arrival is planned until its outcome is recorded. */
  replica *source;
  replica *target;
  list in_replica;
} memory_access;

static inline bool access_reads(const memory_access *self) {
  return self->kind == ACCESS_READ || self->kind == ACCESS_UPDATE;
}

/* Gives a new root its record. False if memory ran out. */
bool record_start(cl_mem root);
record *record_of(cl_mem memory);

/* Gives a holder in this process its zeroed memory, unless it has it. False if there is none. */
bool replica_allocate(replica *self);

/* Frees the memory in this process that nothing needs any more. */
void record_trim(record *self);

/* NULL if there is none; and if memory ran out. */
replica *record_find(record *self, const site *where);
replica *record_replica_on(record *self, site *where);

/* Whether `on_host` has all of these bytes that were ever written. */
bool record_host_is_current(const record *self, range bytes);

/* Another device that can serve a read of all these bytes, or NULL. */
replica *record_find_reader(record *self, range bytes);

/* Starts a transfer, with record_plan_arrival. False if memory ran out. */
typedef bool transfer_starter(void *owner, replica *source, replica *target, region part);

/* Brings to the target all that it lacks of an access's bytes, each part from the nearest holder.
 * Gives an error if memory ran out, or if it reads bytes that only a lost worker had. */
cl_int record_fetch(const memory_access *access, replica *target, transfer_starter *start);

void record_plan_arrival(memory_access *arrival, replica *source, replica *target);
void record_plan_write(memory_access *access, replica *target);

/* Has all later commands follow a planned write, also those of its own site. */
void record_make_followed(memory_access *access);

/* These are for bytes that no command is planned to change: `parked` now has them too, or
 * `on_host` has the only valid copy. */
void record_note_parked(record *self, range bytes);
void record_note_host_write(record *self, range bytes);

/* Whether it reads what a failed command was to write. */
bool record_reads_lost(const memory_access *access);

/* Records how an access's command ended. */
void record_complete(memory_access *access, bool has_started, bool has_failed);

/* Whether a command is planned to change some of these bytes, anywhere. */
bool record_is_changing(record *self, range bytes);

/* Ends the doubt, once nothing is changing. */
void record_start_again(record *self);

/* For a site that is closing: forgets its copies. A context that had bytes only there has lost the
 * device. */
void record_abandon_site(site *closing);

#endif
