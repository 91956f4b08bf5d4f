#include "core/host_array.h"

#include <stdlib.h>
#include <string.h>

#include "core/coherence.h"
#include "core/queue.h"
#include "core/scheduler.h"
#include "core/trace.h"
#include "util/sizes.h"

/* Buffers are compared in blocks, and images in rows. */
#define BLOCK (4 * KIB)
/* Sending this much costs less than a further transfer. */
#define BRIDGED_GAP (64 * KIB)
#define READ_PIECE (4 * MIB)

typedef struct debt {
  list node;
  /* Retained. */
  cl_mem root;
  range bytes;
  cl_command_queue queue;
} debt;

/* The hook of a read that brings bytes back. */
typedef struct {
  command_hook hook;
  command *read;
} return_trip;

static list outdated = LIST_OF(outdated);

bool host_array_is_expected(cl_context context) {
  for (cl_uint i = 0; i < context->seat_count; i++) {
    if (device_number(context->seats[i].device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) return true;
  }
  return false;
}

host_array *host_array_new(cl_mem root, uint8_t *bytes) {
  host_array *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  self->root = root;
  self->bytes = bytes;
  list_init(&self->in_outdated);
  return self;
}

void host_array_free(host_array *self) {
  if (!self) return;
  list_remove(&self->in_outdated);
  range_set_clear(&self->behind);
  free(self);
}

bool host_array_holds(const region *part, const host_box *place) {
  if (!part->memory->array) return false;
  host_box own = region_in_host(part, part->memory->array->bytes);
  return own.base == place->base && ((box_is_packed(own.shape) && box_is_packed(place->shape)) ||
                                     memcmp(&own.shape, &place->shape, sizeof own.shape) == 0);
}

static void fail_for_memory(command *failed) {
  scheduler_fail(failed, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
}

/* The first run of a range's bytes that lie side by side in the array. Gives their offset there. */
static size_t take_run(cl_mem root, range *bytes, size_t *size) {
  region run = region_take(root, bytes, memory_is_image(root) ? 1 : BLOCK);
  *size = region_packed_size(&run);
  return (size_t)(region_in_host(&run, root->host).base - root->host);
}

/* ---- From the device to the array */

static void fall_behind(host_array *self, range bytes) {
  if (!range_set_add(&self->behind, bytes)) self->root->is_untracked = true;
  if (list_is_empty(&self->in_outdated)) list_append(&outdated, &self->in_outdated);
}

void host_array_note_planned(const command *planned) {
  for (size_t i = 0; i < planned->access_count; i++) {
    const memory_access *access = &planned->accesses[i];
    host_array *array = access->memory->root->array;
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
  for (size_t size = 0; bytes.begin < bytes.end; fresh += size) {
    size_t offset = take_run(self->root, &bytes, &size);
    uint8_t *twin = self->root->host + offset;
    if (memcmp(twin, fresh, size) != 0) store_changes(self->bytes + offset, twin, fresh, size);
  }
}

/* Its lane serves every queue, so nothing may wait there. Its room is taken only when it is next.
 */
static bool before_read(command_hook *hook) {
  command *read = ((return_trip *)hook)->read;
  if (scheduler_await_all(read)) return true;
  if (read->relay) return false;
  read->transfer.host.base = read->relay = malloc(box_packed_size(read->transfer.host.shape));
  if (!read->relay) {
    fail_for_memory(read);
    scheduler_end(read);
  }
  return !read->relay;
}

static void after_read(command_hook *hook) {
  command *read = ((return_trip *)hook)->read;
  host_array *self = read->source.memory->array;
  if (read->status == CL_COMPLETE) {
    merge(self, read->accesses[0].bytes, read->relay);
  } else {
    fall_behind(self, read->accesses[0].bytes);
  }
  if (self->last_read == read) self->last_read = NULL;
  if (!self->last_read && self->behind.count == 0) list_remove(&self->in_outdated);
  free(hook);
}

static bool start_read(host_array *self, seat *holder, region part, command *waiting) {
  return_trip *trip = malloc(sizeof *trip);
  command *read =
      trip ? command_new(self->root->context, lane_for_service(holder), WORK_READ, 1, 0) : NULL;
  if (!read) {
    free(trip);
    return false;
  }
  *trip = (return_trip){{before_read, after_read}, read};
  read->hook = &trip->hook;
  read->is_profiled = trace_is_on();
  command_set_source(read, self->root, part);
  read->transfer.host.shape = box_of_bytes(region_packed_size(&part));
  coherence_follow_writers(read, self->root, region_bounds(&part));
  if (self->last_read) scheduler_add_edge(self->last_read, read, EDGE_ORDERS);
  self->last_read = read;
  scheduler_add_edge(read, waiting, EDGE_NEEDS);
  scheduler_start(read);
  object_release(read);
  return true;
}

/* Each part is read where it lies. What no device has, no command has changed. */
static bool start_reads(host_array *self, range bytes, command *waiting) {
  while (bytes.begin < bytes.end) {
    range first = {bytes.end, bytes.end};
    seat *holder = NULL;
    for (const replica *copy = self->root->replicas; copy; copy = copy->next) {
      range part;
      if (!range_set_first_in(&copy->valid, bytes, &part) || part.begin >= first.begin) continue;
      first = part;
      holder = copy->seat;
    }
    if (!holder) break;
    if (!start_read(self, holder, region_take(self->root, &first, READ_PIECE), waiting)) {
      return false;
    }
    bytes.begin = first.begin;
  }
  return true;
}

/* Makes the command wait until these bytes are in the array. False if they are. */
static bool bring_back(host_array *self, range bytes, command *waiting) {
  cl_mem root = self->root;
  range stale;
  for (; range_set_first_in(&self->behind, bytes, &stale); bytes.begin = stale.end) {
    bool started = range_set_remove(&self->behind, stale);
    range part;
    for (range rest = stale; started && range_set_first_gap(&root->lost, rest, &part);
         rest.begin = part.end) {
      started = start_reads(self, part, waiting);
    }
    if (!started) {
      root->is_untracked = true;
      fail_for_memory(waiting);
    }
  }
  if (self->last_read) scheduler_add_edge(self->last_read, waiting, EDGE_ORDERS);
  if (!self->last_read && self->behind.count == 0) list_remove(&self->in_outdated);
  return self->last_read;
}

/* ---- Debts */

cl_command_queue host_array_debtor(cl_mem root) {
  return root->array && root->array->open_debt ? root->array->open_debt->queue : NULL;
}

/* Returns whether the debt can stay open. */
static bool owe(command *writer, cl_mem root, range bytes) {
  debt *open = root->array->open_debt;
  if (open && open->queue == writer->queue) {
    open->bytes.begin = size_min(open->bytes.begin, bytes.begin);
    open->bytes.end = size_max(open->bytes.end, bytes.end);
    return true;
  }
  debt *added = malloc(sizeof *added);
  if (!added) {
    fail_for_memory(writer);
    return true;
  }
  *added = (debt){.root = object_retain(root), .bytes = bytes, .queue = writer->queue};
  list_append(&writer->queue->debts, &added->node);
  if (!open) root->array->open_debt = added;
  return !open;
}

void host_array_note_enqueued(command *added, bool is_watched) {
  cl_command_queue queue = added->queue;
  bool pays = is_watched || (queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  for (size_t i = 0; i < added->access_count; i++) {
    const memory_access *access = &added->accesses[i];
    cl_mem root = access->memory->root;
    if (root->array && access->kind != ACCESS_READ) pays |= !owe(added, root, access->bytes);
  }
  for (list *node; pays && (node = list_pop(&queue->debts));) {
    debt *taken = LIST_ITEM(node, debt, node);
    if (taken->root->array->open_debt == taken) taken->root->array->open_debt = NULL;
    list_append(&added->debts, node);
    added->is_reported = true;
  }
}

void host_array_pay_debts(command *ended) {
  for (list *node; (node = list_pop(&ended->debts));) {
    debt *paid = LIST_ITEM(node, debt, node);
    bring_back(paid->root->array, paid->bytes, ended);
    object_release(paid->root);
    free(paid);
  }
}

/* ---- From the array to the device */

static bool find_change(const host_array *self, range *rest, range *changed) {
  while (rest->begin < rest->end) {
    size_t size = 0;
    changed->begin = rest->begin;
    size_t offset = take_run(self->root, rest, &size);
    changed->end = rest->begin;
    if (memcmp(self->bytes + offset, self->root->host + offset, size) != 0) return true;
  }
  return false;
}

static void take_in(host_array *self, range bytes) {
  coherence_note_host_write(self->root, bytes);
  for (size_t size = 0; bytes.begin < bytes.end;) {
    size_t offset = take_run(self->root, &bytes, &size);
    memcpy(self->root->host + offset, self->bytes + offset, size);
  }
}

/* Whole blocks travel, so the device's own changes to them must be here first. */
static bool awaits_own_bytes(host_array *self, range bytes, command *waiting) {
  range rest = bytes;
  range gathered;
  if (!find_change(self, &rest, &gathered)) return false;
  if (bring_back(self, bytes, waiting) || coherence_follow_writers(waiting, self->root, bytes)) {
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
    range its = {(uintptr_t)other->bytes, (uintptr_t)other->bytes + other->root->size};
    if (other != own && ranges_overlap(place, its)) {
      waits |= bring_back(other, other->root->bytes, waiting);
    }
  }
  return waits;
}

static bool awaits_array(const memory_access *access) {
  command *waiting = access->owner;
  host_array *self = access->memory->root->array;
  if (!self || access->bytes.begin == access->bytes.end) return false;
  const host_box all = {self->bytes, box_of_bytes(self->root->size)};
  session *link = waiting->lane->seat->session;
  if (link && transfer_may_land_in(link, &all) && scheduler_await_all(waiting)) return true;
  return awaits_aliases(&all, self, waiting) || awaits_own_bytes(self, access->bytes, waiting);
}

bool host_array_holds_back(command *waiting) {
  if (!waiting->queue) return false;
  bool waits =
      waiting->transfer.host.base && awaits_aliases(&waiting->transfer.host, NULL, waiting);
  for (size_t i = 0; !waits && i < waiting->access_count; i++) {
    waits = awaits_array(&waiting->accesses[i]);
  }
  return waits && scheduler_await_all(waiting);
}
