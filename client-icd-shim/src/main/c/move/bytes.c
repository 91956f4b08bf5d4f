#include "move/bytes.h"

#include "graph/scheduler.h"
#include "ops/arrival.h"
#include "ops/read.h"
#include "util/os.h"
#include "util/sizes.h"

/* A command that writes a piece under way waits for it, so there are few, and they are short. */
#define PIECE (16 * MIB)
#define MOST_BYTES_UNDER_WAY (2 * PIECE)
enum { MOST_PIECES = 64 };

/* The pieces under way, oldest first. One thread moves at a time. */
static struct {
  command *pieces[MOST_PIECES];
  size_t sizes[MOST_PIECES];
  size_t first;
  size_t count;
  size_t bytes;
  cl_int failure;
} window;

/* How far this pass has come in a root. */
typedef struct {
  attachment base;
  unsigned pass;
  size_t offset;
} cursor;

static void end_cursor(void *self) { (void)self; }

static bool is_complete(void *piece) { return ((command *)piece)->stage == STAGE_COMPLETE; }

static void await_oldest(void) {
  command *oldest = window.pieces[window.first];
  backend_wait_aside(is_complete, oldest, INT64_MAX);
  if (window.failure == CL_SUCCESS) window.failure = oldest->failure;
  window.bytes -= window.sizes[window.first];
  window.first = (window.first + 1) % MOST_PIECES;
  window.count--;
  object_release(oldest);
}

/* Takes over the reference, which is NULL if memory ran out. Returns when there is room again. */
static void add_piece(command *piece, size_t size) {
  if (!piece) {
    window.failure = CL_OUT_OF_HOST_MEMORY;
    return;
  }
  size_t place = (window.first + window.count++) % MOST_PIECES;
  window.pieces[place] = piece;
  window.sizes[place] = size;
  window.bytes += size;
  scheduler_run();
  while (window.count == MOST_PIECES || window.bytes >= MOST_BYTES_UNDER_WAY) await_oldest();
}

static bool is_unheld(void *root) {
  for (size_t i = 0; i < window.count; i++) {
    const command *piece = window.pieces[(window.first + i) % MOST_PIECES];
    if (piece->access_count > 0 && piece->accesses[0].memory == root) return false;
  }
  return true;
}

void bytes_await(cl_mem memory) { backend_wait(is_unheld, memory->root); }

/* Starts the next piece of a copy from `*offset` on, which it moves past it. False if none is left.
 */
typedef bool piece_starter(replica *source, lane *on, size_t *offset, size_t *copied);

/* The roots take turns, and none is held between two pieces: the program may release any. */
static cl_int run_pass(site *from, lane *on, piece_starter *start, size_t *copied) {
  static unsigned pass;
  pass++;
  window.failure = on ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  /* The first of those that had nothing to copy, since the lock was last let go. */
  const list *first_idle = NULL;
  for (list *all = &from->replicas; !list_is_empty(all) && all->next != first_idle &&
                                    window.failure == CL_SUCCESS && !site_is_gone(from);) {
    list *turn = list_pop(all);
    list_append(all, turn);
    replica *source = LIST_ITEM(turn, replica, in_site);
    cursor *at = object_attach_once(source->record->root, end_cursor, sizeof *at);
    if (!at) {
      window.failure = CL_OUT_OF_HOST_MEMORY;
      break;
    }
    if (at->pass != pass) at->offset = 0;
    at->pass = pass;
    if (start(source, on, &at->offset, copied)) {
      first_idle = NULL;
    } else if (!first_idle) {
      first_idle = turn;
    }
  }
  while (window.count > 0) await_oldest();
  object_release(on);
  return site_is_gone(from) ? CL_OUT_OF_RESOURCES : window.failure;
}

static bool copy_piece(replica *source, lane *on, size_t *offset, size_t *copied) {
  record *of = source->record;
  if (of->is_in_doubt) {
    if (record_is_changing(of, of->root->bytes)) return false;
    record_start_again(of);
  }
  if (source->valid.count == 0) return false;
  replica *target = record_replica_on(of, on->site);
  if (!target) {
    add_piece(NULL, 0);
    return false;
  }
  range lacking;
  while (range_set_first_only_in(&source->valid, &target->valid,
                                 (range){*offset, of->root->bytes.end}, &lacking)) {
    region part = region_take(of->root, &lacking, PIECE);
    *offset = lacking.begin;
    if (record_is_changing(of, region_bounds(&part))) continue;
    *copied += region_packed_size(&part);
    add_piece(object_retain(arrival_start(on, source, target, part)), region_packed_size(&part));
    return true;
  }
  return false;
}

/* What the program has released is soon gone. */
static bool copy_piece_ahead(replica *source, lane *on, size_t *offset, size_t *copied) {
  return source->record->root->base.program_references > 0 &&
         copy_piece(source, on, offset, copied);
}

bool bytes_copy(site *from, site *to, bool is_ahead, size_t *copied, problem *why) {
  cl_int status = run_pass(from, lane_new_on(to), is_ahead ? copy_piece_ahead : copy_piece, copied);
  if (status == CL_SUCCESS) return true;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    return problem_set(
        why, "node %s has no room for its memory, on the device or within the tenant's limit",
        to->at.worker->node);
  }
  return problem_set(why, "its memory could not be copied to node %s (error %d)",
                     to->at.worker->node, status);
}

/* ---- Parking */

static void note_parked(command *read) {
  record *of = read->accesses[0].record;
  of->uploads--;
  if (read->failure == CL_SUCCESS) record_note_parked(of, read->accesses[0].bytes);
  record_trim(of);
}

static bool park_piece(replica *source, lane *on, size_t *offset, size_t *copied) {
  static const command_kind kind = {
      .name = "read", .send = crossing_send_read, .release = note_parked};
  record *of = source->record;
  if (of->is_in_doubt) record_start_again(of);
  range wanted;
  if (!range_set_first_only_in(&source->valid, &of->lost, (range){*offset, of->root->bytes.end},
                               &wanted)) {
    return false;
  }
  region part = region_take(of->root, &wanted, PIECE);
  *offset = wanted.begin;
  *copied += region_packed_size(&part);
  command *read = NULL;
  if (replica_allocate(&of->parked)) {
    read = read_new(&kind, on, of->root, part, region_in_host(&part, of->parked.bytes));
  }
  if (read) {
    /* It keeps the memory, as a transfer from there does. */
    of->uploads++;
    command_set_planned(read);
    command_start(read);
  }
  add_piece(read, region_packed_size(&part));
  return true;
}

bool bytes_park(site *from, size_t *copied, problem *why) {
  size_t needed = 0;
  LIST_EACH(node, &from->replicas) {
    needed += range_set_size(&LIST_ITEM(node, replica, in_site)->valid, (range){0, SIZE_MAX});
  }
  if (needed > os_free_memory()) {
    return problem_set(why, "its own host has no room for its %zu MiB of device memory",
                       needed / MIB);
  }
  cl_int status = run_pass(from, lane_new_on(from), park_piece, copied);
  return status == CL_SUCCESS ||
         problem_set(why, "its memory could not be read (error %d)", status);
}
