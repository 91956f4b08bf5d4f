#include "ops/reuse.h"

#include "ops/host_array.h"
#include "ops/planning.h"
#include "util/os.h"

/* Copying more takes longer than the round trip that it would spare on a fast network. */
#define EARLY_UP_TO MIB

enum {
  /* Each follows the earlier ones to the same bytes, so the work grows with their square. */
  MOST_EARLY_WRITES = 64,
  MOST_CHANGES_SEARCHED = 64,
};

/* Attached to a command that brings or sends an excerpt. */
typedef struct {
  attachment base;
  command *owner;
  excerpt *held;
  bool is_unseen;
} loan;

static size_t early_writes;
/* That a copy of a large range will be used. */
static hunch large_copies_help;

static host_box box_of(excerpt *whole) {
  return (host_box){whole->data, box_of_bytes(range_size(whole->bytes))};
}

/* The program can change the others without a command. */
static bool is_plain(const record *of) {
  return !of->shared && !of->root->allocation && !host_array_bytes(of->root);
}

bool reuse_is_sound(const record *of) {
  return recall_room() > 0 && is_plain(of) && !of->known.is_unsure && !of->is_in_doubt;
}

static bool run_before(list *accesses, const command *self, size_t *searched) {
  LIST_EACH(node, accesses) {
    const memory_access *other = LIST_ITEM(node, memory_access, in_replica);
    const command *owner = other->owner;
    if (++*searched > MOST_CHANGES_SEARCHED) return false;
    if (owner != self && other->kind != ACCESS_ARRIVE &&
        ranges_overlap(other->bytes, self->accesses[0].bytes) &&
        (owner->lane != self->lane || owner->stage < STAGE_SENT)) {
      return false;
    }
  }
  return true;
}

bool reuse_is_last(const command *self) {
  size_t searched = 0;
  EACH_HOLDER(holder, self->accesses[0].record) {
    if (!run_before(&holder->arrivals, self, &searched) ||
        !run_before(&holder->writers, self, &searched)) {
      return false;
    }
  }
  return true;
}

/* ---- Loans */

static void end_loan(void *ended) {
  loan *self = ended;
  excerpt *held = self->held;
  if (self->owner->failure != CL_SUCCESS) excerpt_withdraw(held);
  held->pending = NULL;
  excerpt_release(held);
  self->owner->accesses[0].record->known.unseen_commands -= self->is_unseen;
  early_writes -= self->is_unseen && self->owner->queue;
}

/* An excerpt of `size` bytes, from the start of its first access. NULL if there is no room. */
static loan *lend(command *owner, size_t size) {
  size_t begin = owner->accesses[0].bytes.begin;
  excerpt *held = excerpt_new((range){begin, begin + size});
  loan *self = held ? object_attach(owner, end_loan, sizeof *self) : NULL;
  if (!self) {
    excerpt_release(held);
    return NULL;
  }
  self->owner = held->pending = owner;
  self->held = held;
  return self;
}

static void hide(loan *self) {
  self->is_unseen = self->owner->is_unseen = true;
  self->owner->order.is_reported = false;
  self->owner->accesses[0].record->known.unseen_commands++;
  early_writes += self->owner->queue != NULL;
}

static bool has_no_unseen(void *of) { return ((record *)of)->known.unseen_commands == 0; }

void reuse_await_unseen(cl_mem root) { backend_wait(has_no_unseen, record_of(root)); }

/* For a planned transfer. Through shared memory, a copy costs as much as the transfer. */
static bool is_worth_keeping(const command *self, const region *part) {
  size_t size = region_packed_size(part);
  if (!region_is_solid(part) || !reuse_is_sound(self->accesses[0].record) || !reuse_is_last(self)) {
    return false;
  }
  return size <= SMALL_TRANSFER ||
         (size <= recall_room() / 2 && !self->site->at.worker->shares_memory &&
          hunch_is_worth_a_try(&large_copies_help));
}

static excerpt *find(const command *self, const region *part) {
  record *of = self->accesses[0].record;
  if (of->known.excerpt_count == 0 || !self->queue) return NULL;
  return reuse_is_sound(of) && region_is_solid(part)
             ? recall_find(&of->known, self->accesses[0].bytes)
             : NULL;
}

static void note_use(size_t size) {
  if (size > SMALL_TRANSFER) hunch_came_true(&large_copies_help);
}

/* ---- Reads */

/* Whether it ends no later than a read of our own would. */
static bool is_near(const command *pending, const command *read) {
  return pending->lane == read->lane ||
         (!pending->queue &&
          !record_is_changing(read->accesses[0].record, read->accesses[0].bytes));
}

bool reuse_serves(crossing *read) {
  command *self = &read->base;
  /* Waiting here for what it follows would keep what follows it from the worker. */
  if (!self->is_blocking && !list_is_empty(&self->dependencies)) return false;
  excerpt *found = find(self, &read->part);
  if (!found || (found->pending && !is_near(found->pending, self))) return false;
  if (found->pending) command_add_edge(found->pending, self, EDGE_ORDERS);
  if (command_await_all(self) || self->failure != CL_SUCCESS) return true;
  range bytes = self->accesses[0].bytes;
  if (self->order.is_profiled) self->times.start_ns = os_now_ns();
  host_box_scatter(&read->host, 0, range_size(bytes),
                   found->data + (bytes.begin - found->bytes.begin));
  if (self->order.is_profiled) self->times.end_ns = os_now_ns();
  note_use(range_size(bytes));
  command_end(self);
  return true;
}

/* The excerpt is not filled from the program's memory, where another read may land as well. */
void reuse_note_read(crossing *read) {
  command *self = &read->base;
  if (!self->is_blocking || self->stage != STAGE_PLANNED || self->failure != CL_SUCCESS ||
      !is_worth_keeping(self, &read->part)) {
    return;
  }
  loan *lent = lend(self, region_packed_size(&read->part));
  if (!lent) return;
  self->order.copy = lent->held->data;
  recall_add(&self->accesses[0].record->known, lent->held);
}

bool reuse_aim(crossing *read) {
  loan *lent = lend(&read->base, region_packed_size(&read->part));
  if (!lent) return false;
  read->host = box_of(lent->held);
  hide(lent);
  recall_add(&read->base.accesses[0].record->known, lent->held);
  return true;
}

/* ---- Writes */

/* A read that is under way may still bring them. */
static bool has_its_bytes(const command *write, const host_box *source) {
  return !backend_may_land_in(lane_site(write->lane)->at.worker, source);
}

static bool is_timed(const command *self) {
  return self->event && (self->queue->properties & CL_QUEUE_PROFILING_ENABLE);
}

bool reuse_is_repeat(command *write, const region *target, const host_box *source) {
  const excerpt *found = find(write, target);
  range bytes = write->accesses[0].bytes;
  if (!found || found->pending || is_timed(write) || !box_is_packed(source->shape) ||
      !has_its_bytes(write, source) ||
      memcmp(found->data + (bytes.begin - found->bytes.begin), source->base, range_size(bytes)) !=
          0 ||
      record_is_changing(write->accesses[0].record, bytes)) {
    return false;
  }
  note_use(range_size(bytes));
  return true;
}

/* A blocking write also tells the program that all before it has ended. And one that is the first
 * to use a large object tells whether the device has room for that. */
static bool may_return_early(command *write, size_t size) {
  record *of = write->accesses[0].record;
  const site *where = lane_site(write->lane);
  if (!write->is_blocking || is_timed(write) || write->epilogue || !is_plain(of) ||
      early_writes == MOST_EARLY_WRITES ||
      size > (where->at.worker->shares_memory ? SMALL_TRANSFER : EARLY_UP_TO)) {
    return false;
  }
  LIST_EACH(node, &write->dependencies) {
    if (!LIST_ITEM(node, edge, in_dependencies)->from->is_unseen) return false;
  }
  const replica *own = record_find(of, where);
  return of->root->size <= LARGE_OBJECT || (own && own->held.count > 0);
}

void reuse_plan_write(command *write, const region *target, host_box *source) {
  size_t size = region_packed_size(target);
  bool is_early = may_return_early(write, size);
  plan_now(write);
  if (!write->queue || write->failure != CL_SUCCESS || !has_its_bytes(write, source)) return;
  bool is_kept = is_worth_keeping(write, target);
  loan *lent = is_early || is_kept ? lend(write, size) : NULL;
  if (!lent) return;
  host_box_gather(source, 0, size, lent->held->data);
  *source = box_of(lent->held);
  if (is_kept) recall_add(&write->accesses[0].record->known, lent->held);
  if (!is_early) return;
  hide(lent);
  write->is_irrevocable = true;
  record_make_followed(write->accesses);
}
