#include "residency/record.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "util/sizes.h"

/* Up to here the host's copy travels inside the command, which beats any other source. */
#define SMALL_UPLOAD (64 * KIB)
/* Sending this much costs less than a further transfer. */
#define BRIDGED_GAP (64 * KIB)
/* Larger blocks come from mmap, in zeroed pages as needed. */
#define MAPPED_FROM (128 * KIB)
/* Enough for every OpenCL type. */
enum { HOST_ALIGNMENT = 512 };

static void add(record *self, range_set *set, range bytes) {
  if (!range_set_add(set, bytes)) self->is_untracked = true;
}

static void take_out(record *self, range_set *set, range bytes) {
  if (set->count > 0 && !range_set_remove(set, bytes)) self->is_untracked = true;
}

/* ---- Holders */

bool replica_allocate(replica *self) {
  if (self->bytes) return true;
  size_t size = self->record->root->size;
  void *bytes = NULL;
  if (size >= MAPPED_FROM) {
    bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
    if (bytes == MAP_FAILED) return false;
    madvise(bytes, size, MADV_HUGEPAGE);
  } else {
    if (posix_memalign(&bytes, HOST_ALIGNMENT, size) != 0) return false;
    memset(bytes, 0, size);
  }
  self->bytes = bytes;
  return true;
}

static void free_bytes(replica *self) {
  record *of = self->record;
  if (!self->bytes || (self == &of->on_host && of->is_host_borrowed)) return;
  if (self == &of->on_host && of->shared) {
    backend_unshare(of->shared);
  } else if (of->root->size >= MAPPED_FROM) {
    munmap(self->bytes, of->root->size);
  } else {
    free(self->bytes);
  }
  self->bytes = NULL;
}

void record_trim(record *self) {
  if (self->uploads > 0) return;
  if (!self->is_host_kept && self->on_host.held.count == 0) free_bytes(&self->on_host);
  if (self->parked.held.count == 0) free_bytes(&self->parked);
}

static void start_replica(replica *self, record *of) {
  self->record = of;
  list_init(&self->arrivals);
  list_init(&self->writers);
}

static void end_replica(replica *self) {
  range_set_clear(&self->valid);
  range_set_clear(&self->held);
  free_bytes(self);
  if (!self->site) return;
  replica *before = &self->record->parked;
  while (before->next != self) before = before->next;
  before->next = self->next;
  list_remove(&self->in_site);
  object_release(self->site);
  free(self);
}

static void end_record(void *ended) {
  record *self = ended;
  while (self->parked.next) end_replica(self->parked.next);
  end_replica(&self->parked);
  end_replica(&self->on_host);
  range_set_clear(&self->lost);
  recall_end(&self->known);
}

bool record_start(cl_mem root) {
  record *self = object_attach(root, end_record, sizeof *self);
  if (!self) return false;
  self->root = root;
  list_init(&self->known.excerpts);
  start_replica(&self->on_host, self);
  start_replica(&self->parked, self);
  self->on_host.next = &self->parked;
  return true;
}

record *record_of(cl_mem memory) { return object_attachment(memory->root, end_record); }

replica *record_find(record *self, const site *where) {
  replica *found = self->parked.next;
  while (found && found->site != where) found = found->next;
  return found;
}

/* New ones go last, so that the first holder is the first to be asked for its bytes. */
replica *record_replica_on(record *self, site *where) {
  replica **place = &self->parked.next;
  while (*place && (*place)->site != where) place = &(*place)->next;
  if (!*place && (*place = calloc(1, sizeof **place))) {
    start_replica(*place, self);
    (*place)->site = object_retain(where);
    list_append(&where->replicas, &(*place)->in_site);
  }
  return *place;
}

static bool any_is_valid(const replica *first, range bytes) {
  for (; first; first = first->next) {
    if (range_set_touches(&first->valid, bytes)) return true;
  }
  return false;
}

bool record_host_is_current(const record *self, range bytes) {
  if (!self->on_host.bytes || self->shared_with) return false;
  range gap;
  for (; range_set_first_gap(&self->on_host.valid, bytes, &gap); bytes.begin = gap.end) {
    if (any_is_valid(&self->parked, gap)) return false;
  }
  return true;
}

/* ---- Planning */

/* Holders, best first. One whose link is broken may never come back. */
typedef enum { SAME_WORKER, OTHER_WORKER, THIS_PROCESS, UNSURE, GONE } distance;

static distance distance_of(const replica *source, const worker *from) {
  if (!source->site) return THIS_PROCESS;
  if (site_is_gone(source->site)) return GONE;
  if (source->site->is_incoming) return UNSURE;
  if (source->site->at.worker == from) return SAME_WORKER;
  return source->site->at.worker->state == WORKER_CONNECTED ? OTHER_WORKER : UNSURE;
}

replica *record_find_reader(record *self, range bytes) {
  EACH_HOLDER(holder, self) {
    if (distance_of(holder, NULL) == OTHER_WORKER && range_set_covers(&holder->valid, bytes)) {
      return holder;
    }
  }
  return NULL;
}

/* Makes one transfer of many small ones, across gaps that were never written and so are zeros. */
static void bridge_gaps(replica *source, const replica *target, size_t end, range *offer) {
  range next;
  while (range_set_first_only_in(&source->valid, &target->valid, (range){offer->end, end}, &next)) {
    range gap = {offer->end, next.begin};
    if (gap.end - gap.begin > BRIDGED_GAP || any_is_valid(&source->record->on_host, gap)) break;
    offer->end = next.end;
  }
  add(source->record, &source->valid, *offer);
}

static bool fetch_from(const memory_access *access, replica *source, replica *target,
                       transfer_starter *start) {
  range offer;
  for (range rest = access->bytes;
       range_set_first_only_in(&source->valid, &target->valid, rest, &offer);
       rest.begin = offer.end) {
    if (source->site) bridge_gaps(source, target, rest.end, &offer);
    while (offer.begin < offer.end) {
      region part = region_take(access->record->root, &offer, SIZE_MAX);
      if (!start(access->owner, source, target, part)) return false;
    }
  }
  return true;
}

cl_int record_fetch(const memory_access *access, replica *target, transfer_starter *start) {
  record *self = access->record;
  range wanted = access->bytes;
  if (range_set_covers(&target->valid, wanted)) return CL_SUCCESS;
  bool works =
      wanted.end - wanted.begin > SMALL_UPLOAD || fetch_from(access, &self->on_host, target, start);
  for (distance how_far = SAME_WORKER; how_far < GONE; how_far++) {
    EACH_HOLDER(source, self) {
      if (distance_of(source, target->site->at.worker) != how_far) continue;
      works = works && fetch_from(access, source, target, start);
    }
  }
  if (!works) return CL_OUT_OF_HOST_MEMORY;
  /* What is still stale was held only by sites that are gone. */
  cl_int status = CL_SUCCESS;
  EACH_HOLDER(source, self) {
    range offer;
    for (range rest = wanted; range_set_first_only_in(&source->valid, &target->valid, rest, &offer);
         rest.begin = offer.end) {
      add(self, &self->lost, offer);
      if (access->kind != ACCESS_PATCH) status = CL_OUT_OF_RESOURCES;
    }
  }
  return status;
}

void record_plan_arrival(memory_access *arrival, replica *source, replica *target) {
  /* A device's copy may be forgotten before the arrival ends. */
  arrival->source = source->site ? NULL : source;
  arrival->target = target;
  arrival->record->uploads += !source->site;
  list_append(&target->arrivals, &arrival->in_replica);
  add(arrival->record, &target->valid, arrival->bytes);
}

void record_plan_write(memory_access *access, replica *target) {
  record *self = access->record;
  bool replaces_stale = false;
  recall_forget(&self->known, access->bytes);
  EACH_HOLDER(other, self) {
    if (other == target || other->valid.count == 0) continue;
    range stale;
    replaces_stale |= range_set_first_only_in(&other->valid, &target->valid, access->bytes, &stale);
    take_out(self, &other->valid, access->bytes);
  }
  add(self, &target->valid, access->bytes);
  access->target = target;
  list_append(replaces_stale ? &target->arrivals : &target->writers, &access->in_replica);
}

void record_make_followed(memory_access *access) {
  list_remove(&access->in_replica);
  list_append(&access->target->arrivals, &access->in_replica);
}

static bool any_touches(list *accesses, range bytes) {
  LIST_EACH(node, accesses) {
    if (ranges_overlap(LIST_ITEM(node, memory_access, in_replica)->bytes, bytes)) return true;
  }
  return false;
}

bool record_is_changing(record *self, range bytes) {
  EACH_HOLDER(holder, self) {
    if (any_touches(&holder->arrivals, bytes) || any_touches(&holder->writers, bytes)) return true;
  }
  return false;
}

/* ---- Outcomes */

static void note_sole_holder(record *self, replica *sole, range bytes) {
  add(self, &sole->held, bytes);
  EACH_HOLDER(other, self) {
    if (other != sole) take_out(self, &other->held, bytes);
  }
}

void record_note_parked(record *self, range bytes) {
  /* A program may reuse the memory that it gave, once a device has its own copy. */
  take_out(self, &self->on_host.valid, bytes);
  take_out(self, &self->on_host.held, bytes);
  add(self, &self->parked.valid, bytes);
  add(self, &self->parked.held, bytes);
}

void record_note_host_write(record *self, range bytes) {
  recall_forget(&self->known, bytes);
  note_sole_holder(self, &self->on_host, bytes);
  EACH_HOLDER(holder, self) { take_out(self, &holder->valid, bytes); }
  add(self, &self->on_host.valid, bytes);
}

bool record_reads_lost(const memory_access *access) {
  const record *self = access->record;
  return access_reads(access) &&
         (self->is_untracked || range_set_touches(&self->lost, access->bytes));
}

static void complete_arrival(const memory_access *access, bool has_failed) {
  record *self = access->record;
  replica *source = access->source;
  self->uploads -= source != NULL;
  if (has_failed) return;
  add(self, &access->target->held, access->bytes);
  /* Our own copy is not kept beside a device's. The program's memory costs nothing. */
  if (source == &self->parked || (source && !(self->root->flags & CL_MEM_USE_HOST_PTR))) {
    take_out(self, &source->valid, access->bytes);
    take_out(self, &source->held, access->bytes);
  }
}

void record_complete(memory_access *access, bool has_started, bool has_failed) {
  if (access->kind == ACCESS_READ) return;
  record *self = access->record;
  list_remove(&access->in_replica);
  if (has_failed) recall_forget(&self->known, self->root->bytes);
  if (access->kind == ACCESS_ARRIVE) {
    complete_arrival(access, has_failed);
  } else if (has_started) {
    if (access->target) note_sole_holder(access->target->record, access->target, access->bytes);
    if (has_failed) add(self, &self->lost, access->bytes);
    if (!has_failed && access->kind == ACCESS_OVERWRITE) take_out(self, &self->lost, access->bytes);
  }
  access->target = NULL;
  record_trim(self);
}

void record_start_again(record *self) {
  recall_forget(&self->known, self->root->bytes);
  EACH_HOLDER(holder, self) {
    range_set_clear(&holder->valid);
    for (size_t i = 0; i < holder->held.count; i++) {
      add(self, &holder->valid, holder->held.ranges[i]);
    }
  }
  self->is_in_doubt = false;
}

/* Whether bytes that can still be read are held by no holder that is left. */
static bool holds_last_copy(const replica *copy) {
  record *self = copy->record;
  range_set sole = {0};
  for (size_t i = 0; i < copy->held.count; i++) add(self, &sole, copy->held.ranges[i]);
  for (size_t i = 0; i < self->lost.count; i++) take_out(self, &sole, self->lost.ranges[i]);
  EACH_HOLDER(other, self) {
    for (size_t i = 0; distance_of(other, NULL) != GONE && i < other->held.count; i++) {
      take_out(self, &sole, other->held.ranges[i]);
    }
  }
  bool holds = sole.count > 0;
  range_set_clear(&sole);
  return holds;
}

void record_abandon_site(site *closing) {
  LIST_EACH(node, &closing->replicas) {
    replica *copy = LIST_ITEM(node, replica, in_site);
    record *self = copy->record;
    recall_forget(&self->known, self->root->bytes);
    if (self->shared_with == closing) self->shared_with = NULL;
    if (holds_last_copy(copy)) {
      cl_context context = self->root->context;
      context->has_lost[context_index(context, closing->device)] = true;
    } else if (list_is_empty(&copy->arrivals) && list_is_empty(&copy->writers)) {
      end_replica(copy);
    }
  }
}
