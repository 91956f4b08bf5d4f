#include "ops/host_array.h"

#include <stdlib.h>

#include "ops/changes.h"
#include "ops/coherence.h"
#include "ops/read.h"
#include "util/sizes.h"

/* Buffers are compared in blocks, and images in rows. */
#define BLOCK (4 * KIB)
/* Sending this much costs less than a further transfer. */
#define BRIDGED_GAP (64 * KIB)
#define READ_PIECE (4 * MIB)
/* Up to here, reading it all costs less than the round trip that asks what has changed. */
#define SIFTED_ABOVE (32 * KIB)
#define SIFTED_PIECE (32 * MIB)

typedef struct {
  attachment base;
  record *record;
  uint8_t *bytes;
  /* What commands were planned to write, and no read is yet bringing back. */
  range_set behind;
  /* The last of the reads that do, which run one at a time. NULL once it is complete. */
  command *last_read;
  /* While it has either of those, it is in `outdated`. */
  list in_outdated;
  /* Its debt that no command is yet bound to pay, or NULL. */
  struct debt *open_debt;
} host_array;

/* Attached to the queue that owes it, and then to the command that pays it. */
typedef struct debt {
  attachment base;
  /* Retained. */
  cl_mem root;
  range bytes;
  cl_command_queue queue;
} debt;

static list outdated = LIST_OF(outdated);
static size_t array_count;

static void end_array(void *ended) {
  host_array *self = ended;
  list_remove(&self->in_outdated);
  range_set_clear(&self->behind);
  array_count--;
}

static host_array *array_of(cl_mem memory) {
  return array_count > 0 ? object_attachment(memory->root, end_array) : NULL;
}

bool host_array_is_expected(cl_context context) {
  for (cl_uint i = 0; i < context->device_count; i++) {
    if (device_number(context->devices[i], CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) return true;
  }
  return false;
}

bool host_array_start(cl_mem root, uint8_t *bytes) {
  host_array *self = object_attach(root, end_array, sizeof *self);
  if (!self) return false;
  self->record = record_of(root);
  self->record->is_in_sight = true;
  self->bytes = bytes;
  list_init(&self->in_outdated);
  array_count++;
  return true;
}

uint8_t *host_array_bytes(cl_mem memory) {
  const host_array *self = array_of(memory);
  return self ? self->bytes : NULL;
}

bool host_array_holds(const region *part, const host_box *place) {
  uint8_t *array = host_array_bytes(part->memory);
  if (!array) return false;
  host_box own = region_in_host(part, array);
  return own.base == place->base && ((box_is_packed(own.shape) && box_is_packed(place->shape)) ||
                                     memcmp(&own.shape, &place->shape, sizeof own.shape) == 0);
}

/* The first run of a range's bytes that lie side by side in the array. Gives their offset there. */
static size_t take_run(const host_array *self, range *bytes, size_t *size) {
  cl_mem root = self->record->root;
  region run = region_take(root, bytes, memory_is_image(root) ? 1 : BLOCK);
  *size = region_packed_size(&run);
  return (size_t)(region_in_host(&run, self->bytes).base - self->bytes);
}

/* ---- From the device to the array */

static void fall_behind(host_array *self, range bytes) {
  if (!range_set_add(&self->behind, bytes)) self->record->is_untracked = true;
  if (list_is_empty(&self->in_outdated)) list_append(&outdated, &self->in_outdated);
}

void host_array_note_planned(const command *planned) {
  for (size_t i = 0; i < planned->access_count; i++) {
    const memory_access *access = &planned->accesses[i];
    host_array *array = array_of(access->memory);
    if (array && access->target) fall_behind(array, access->bytes);
  }
}

/* Byte by byte, as the program may be working on the next one. */
static void store_changes(uint8_t *array, uint8_t *twin, const uint8_t *fresh, size_t size) {
  uint8_t unchanged = 0;
  for (size_t i = 0; i < size; i++) *(twin[i] != fresh[i] ? &array[i] : &unchanged) = fresh[i];
  memcpy(twin, fresh, size);
}

static void merge(host_array *self, range bytes, const uint8_t *fresh) {
  changes_note_stored(self->record->root, bytes);
  for (size_t size = 0; bytes.begin < bytes.end; fresh += size) {
    size_t offset = take_run(self, &bytes, &size);
    uint8_t *twin = self->record->on_host.bytes + offset;
    if (memcmp(twin, fresh, size) != 0) store_changes(self->bytes + offset, twin, fresh, size);
  }
}

/* Its lane serves every queue, so nothing may wait there. It takes room only when it is next. */
static void plan_return(command *read) {
  host_box *room = &((crossing *)read)->host;
  if (command_await_all(read) || coherence_holds_back(read)) return;
  room->base = malloc(box_packed_size(room->shape));
  if (room->base) {
    read_plan(read);
  } else {
    command_fail_for_memory(read);
  }
}

static void note_returned(command *read) {
  host_array *self = array_of(read->accesses[0].memory);
  if (read->failure != CL_SUCCESS) fall_behind(self, read->accesses[0].bytes);
  if (self->last_read == read) self->last_read = NULL;
  if (!self->last_read && self->behind.count == 0) list_remove(&self->in_outdated);
}

static void finish_return(command *read) {
  uint8_t *fresh = ((crossing *)read)->host.base;
  if (read->failure == CL_SUCCESS) {
    merge(array_of(read->accesses[0].memory), read->accesses[0].bytes, fresh);
  }
  note_returned(read);
  free(fresh);
}

static command *new_return(lane *on, region part) {
  static const command_kind kind = {.name = "(device to array)",
                                    .plan = plan_return,
                                    .send = crossing_send_read,
                                    .describe = crossing_describe,
                                    .release = finish_return};
  host_box room = {NULL, box_of_bytes(region_packed_size(&part))};
  return read_new(&kind, on, part.memory, part, room);
}

/* Takes over the reference, which is NULL if memory ran out. */
static bool start_for(command *waiting, command *read) {
  if (!read) return false;
  read->order.is_profiled = trace_is_on() && read->kind->send;
  command_add_edge(read, waiting, EDGE_NEEDS);
  command_start(read);
  object_release(read);
  return true;
}

/* Stands for a read of a range: it asks which blocks have changed, and then reads those. */
typedef struct {
  command base;
  /* Retained. */
  command *changes;
  range uncompared;
} sifting;

static void plan_sifting(command *base) {
  sifting *self = (sifting *)base;
  cl_mem root = base->accesses[0].memory;
  bool works = true;
  if (!self->changes) {
    range all = self->uncompared;
    self->changes = changes_new(base->lane, region_take(root, &all, SIZE_MAX));
    works = start_for(base, object_retain(self->changes));
  } else {
    for (range run; works && changes_next(self->changes, &self->uncompared, &run);) {
      while (works && run.begin < run.end) {
        works = start_for(base, new_return(base->lane, region_take(root, &run, READ_PIECE)));
      }
    }
  }
  if (!works) command_fail_for_memory(base);
  if (base->blockers == 0) command_end(base);
}

static void finish_sifting(command *base) {
  note_returned(base);
  object_release(((sifting *)base)->changes);
}

static command *new_sifting(lane *on, region part) {
  static const command_kind kind = {
      .name = "(changes to array)", .plan = plan_sifting, .release = finish_sifting};
  sifting *self = on ? command_new(&kind, sizeof *self, part.memory->context, on, 1) : NULL;
  if (!self) return NULL;
  self->uncompared = region_bounds(&part);
  command_add_access(&self->base, part.memory, self->uncompared, ACCESS_READ);
  return &self->base;
}

/* Takes the first piece of the bytes. A kernel counts as writing every allocation that it may reach
 * and leaves most as they were, while a wrapped array that it may write is mostly its output. */
static bool start_read(host_array *self, cl_device_id from, range *bytes, command *waiting) {
  cl_mem root = self->record->root;
  bool sifts = root->allocation && bytes->end - bytes->begin > SIFTED_ABOVE;
  region part = region_take(root, bytes, sifts ? SIFTED_PIECE : READ_PIECE);
  command *read = (sifts ? new_sifting : new_return)(lane_for_service(from), part);
  if (!read) return false;
  coherence_follow_changes(read, self->record, region_bounds(&part));
  if (self->last_read) command_add_edge(self->last_read, read, EDGE_ORDERS);
  self->last_read = read;
  return start_for(waiting, read);
}

/* Each part is read where it lies. What only the twin has, no command has changed. */
static bool start_reads(host_array *self, range bytes, command *waiting) {
  cl_mem root = self->record->root;
  while (bytes.begin < bytes.end) {
    range first = {bytes.end, bytes.end};
    cl_device_id holder = NULL;
    for (const replica *copy = &self->record->parked; copy; copy = copy->next) {
      range part;
      if (!range_set_first_in(&copy->valid, bytes, &part) || part.begin >= first.begin) continue;
      first = part;
      holder = copy->site ? copy->site->device : root->context->devices[0];
    }
    if (!holder) break;
    if (!start_read(self, holder, &first, waiting)) return false;
    bytes.begin = first.begin;
  }
  return true;
}

/* Makes the command wait until these bytes are in the array. False if they are. */
static bool bring_back(host_array *self, range bytes, command *waiting) {
  range stale;
  for (; range_set_first_in(&self->behind, bytes, &stale); bytes.begin = stale.end) {
    bool started = range_set_remove(&self->behind, stale);
    range part;
    for (range rest = stale; started && range_set_first_gap(&self->record->lost, rest, &part);
         rest.begin = part.end) {
      started = start_reads(self, part, waiting);
    }
    if (!started) {
      self->record->is_untracked = true;
      command_fail_for_memory(waiting);
    }
  }
  if (self->last_read) command_add_edge(self->last_read, waiting, EDGE_ORDERS);
  if (!self->last_read && self->behind.count == 0) list_remove(&self->in_outdated);
  return self->last_read;
}

/* ---- Debts */

static void end_debt(void *self) { object_release(((debt *)self)->root); }

bool host_array_is_owed_by(cl_command_queue queue) { return object_attachment(queue, end_debt); }

cl_command_queue host_array_debtor(cl_mem memory) {
  const host_array *self = array_of(memory);
  return self && self->open_debt ? self->open_debt->queue : NULL;
}

/* Returns whether the debt can stay open. */
static bool owe(command *writer, host_array *to, range bytes) {
  debt *open = to->open_debt;
  if (open && open->queue == writer->queue) {
    open->bytes.begin = size_min(open->bytes.begin, bytes.begin);
    open->bytes.end = size_max(open->bytes.end, bytes.end);
    return true;
  }
  debt *added = object_attach(writer->queue, end_debt, sizeof *added);
  if (!added) {
    command_fail_for_memory(writer);
    return true;
  }
  added->root = object_retain(to->record->root);
  added->bytes = bytes;
  added->queue = writer->queue;
  if (!open) to->open_debt = added;
  return !open;
}

static void pay_debts(command *recorded) {
  for (debt *paid; (paid = object_attachment(recorded, end_debt)); attachment_end(paid)) {
    bring_back(array_of(paid->root), paid->bytes, recorded);
  }
}

void host_array_note_enqueued(command *added, bool is_watched) {
  if (array_count == 0) return;
  bool pays = is_watched || !queue_is_in_order(added->queue);
  for (size_t i = 0; i < added->access_count; i++) {
    const memory_access *access = &added->accesses[i];
    host_array *array = access->kind == ACCESS_READ ? NULL : array_of(access->memory);
    if (array) pays |= !owe(added, array, access->bytes);
  }
  for (debt *taken; pays && (taken = object_attachment(added->queue, end_debt));) {
    host_array *array = array_of(taken->root);
    if (array->open_debt == taken) array->open_debt = NULL;
    list_remove(&taken->base.node);
    list_append(&added->base.attachments, &taken->base.node);
    added->epilogue = pay_debts;
    added->holds_dependents = added->order.is_reported = true;
  }
}

/* ---- From the array to the device */

static bool find_change(const host_array *self, range *rest, range *changed) {
  while (rest->begin < rest->end) {
    size_t size = 0;
    changed->begin = rest->begin;
    size_t offset = take_run(self, rest, &size);
    changed->end = rest->begin;
    if (memcmp(self->bytes + offset, self->record->on_host.bytes + offset, size) != 0) return true;
  }
  return false;
}

static void take_in(host_array *self, range bytes) {
  record_note_host_write(self->record, bytes);
  changes_note_stored(self->record->root, bytes);
  for (size_t size = 0; bytes.begin < bytes.end;) {
    size_t offset = take_run(self, &bytes, &size);
    memcpy(self->record->on_host.bytes + offset, self->bytes + offset, size);
  }
}

/* Whole blocks travel, so the device's own changes to them must be here first. */
static bool awaits_own_bytes(host_array *self, range bytes, command *waiting) {
  range rest = bytes;
  range gathered;
  if (!find_change(self, &rest, &gathered)) return false;
  if (bring_back(self, bytes, waiting) || coherence_follow_changes(waiting, self->record, bytes)) {
    return true;
  }
  for (range next; find_change(self, &rest, &next); gathered.end = next.end) {
    if (next.begin - gathered.end <= BRIDGED_GAP) continue;
    take_in(self, gathered);
    gathered.begin = next.begin;
  }
  take_in(self, gathered);
  return false;
}

/* A command may reach one array's memory by another way: as a second object's array, or as the
 * program's side of a read or write. */
static bool awaits_aliases(const host_box *used, const host_array *own, command *waiting) {
  uintptr_t begin = (uintptr_t)used->base;
  range place = {begin, begin + box_span(used->shape)};
  bool waits = false;
  LIST_EACH(node, &outdated) {
    host_array *other = LIST_ITEM(node, host_array, in_outdated);
    range its = {(uintptr_t)other->bytes, (uintptr_t)other->bytes + other->record->root->size};
    if (other != own && ranges_overlap(place, its)) {
      waits |= bring_back(other, other->record->root->bytes, waiting);
    }
  }
  return waits;
}

static bool awaits_array(const memory_access *access) {
  command *waiting = access->owner;
  host_array *self = array_of(access->memory);
  if (!self || access->bytes.begin == access->bytes.end) return false;
  const host_box all = {self->bytes, box_of_bytes(self->record->root->size)};
  const worker *from = lane_site(waiting->lane)->at.worker;
  if (backend_may_land_in(from, &all) && command_await_all(waiting)) return true;
  return awaits_aliases(&all, self, waiting) || awaits_own_bytes(self, access->bytes, waiting);
}

bool host_array_holds_back(command *waiting, const host_box *host) {
  if (!waiting->queue || array_count == 0) return false;
  bool waits = host && awaits_aliases(host, NULL, waiting);
  for (size_t i = 0; !waits && i < waiting->access_count; i++) {
    waits = awaits_array(&waiting->accesses[i]);
  }
  return waits && command_await_all(waiting);
}
