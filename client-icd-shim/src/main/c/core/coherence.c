#include "core/coherence.h"

#include <stdlib.h>

#include "core/scheduler.h"
#include "core/trace.h"
#include "util/sizes.h"

/* Up to here the host's copy travels inside the command, which beats any other source. */
#define SMALL_UPLOAD (64 * KIB)
/* Sending this much costs less than a further transfer. */
#define BRIDGED_GAP (64 * KIB)

static void add(cl_mem root, range_set *set, range bytes) {
  if (!range_set_add(set, bytes)) root->is_untracked = true;
}

static void take_out(cl_mem root, range_set *set, range bytes) {
  if (!range_set_remove(set, bytes)) root->is_untracked = true;
}

static void fail_for_memory(command *failed) {
  scheduler_fail(failed, CL_OUT_OF_HOST_MEMORY, "this process is out of memory");
}

static replica *find_replica(cl_mem root, const seat *where) {
  replica *found = root->replicas;
  while (found && found->seat != where) found = found->next;
  return found;
}

/* New ones go last, so that the first holder is the first to be asked for its bytes. */
static replica *replica_on(cl_mem root, seat *where) {
  replica **place = &root->replicas;
  while (*place && (*place)->seat != where) place = &(*place)->next;
  if (!*place && (*place = calloc(1, sizeof **place))) {
    (*place)->seat = where;
    list_init(&(*place)->arrivals);
    list_init(&(*place)->writers);
  }
  return *place;
}

static bool follow_accesses(command *follower, list *accesses, range bytes, edge_kind kind) {
  bool any = false;
  LIST_EACH(node, accesses) {
    const memory_access *earlier = LIST_ITEM(node, memory_access, in_replica);
    if (earlier->owner != follower && ranges_overlap(earlier->bytes, bytes)) {
      scheduler_add_edge(earlier->owner, follower, kind);
      any = true;
    }
  }
  return any;
}

bool coherence_follow_writers(command *follower, cl_mem root, range bytes) {
  bool any = false;
  for (replica *copy = root->replicas; copy; copy = copy->next) {
    any |= follow_accesses(follower, &copy->arrivals, bytes, EDGE_ORDERS);
    any |= follow_accesses(follower, &copy->writers, bytes, EDGE_ORDERS);
  }
  return any;
}

/* The host, and then the devices. */
static replica *next_holder(cl_mem root, replica *holder) {
  return holder->seat ? holder->next : root->replicas;
}

#define EACH_HOLDER(holder, root) \
  for (replica * (holder) = &(root)->on_host; (holder); (holder) = next_holder(root, holder))

/* A failed writer shows in the root's `lost`; a failed arrival leaves just this replica wrong. */
static void follow_contents(command *reader, replica *source, range bytes) {
  follow_accesses(reader, &source->arrivals, bytes, EDGE_NEEDS);
  follow_accesses(reader, &source->writers, bytes, EDGE_ORDERS);
}

/* An arrival stands for the earlier accesses that it follows and replaces. Were they kept, two
 * devices that take turns would each time wait for all their earlier turns. */
static void follow_and_replace(command *arrival, list *accesses, range bytes) {
  follow_accesses(arrival, accesses, bytes, EDGE_ORDERS);
  LIST_EACH(node, accesses) {
    range earlier = LIST_ITEM(node, memory_access, in_replica)->bytes;
    if (bytes.begin <= earlier.begin && earlier.end <= bytes.end) list_remove(node);
  }
}

/* Starts a transfer of one box on the consumer's lane. A NULL source is the host. */
static bool start_arrival(command *consumer, replica *source, replica *target, region part) {
  cl_mem root = part.memory;
  work_kind work = WORK_WRITE;
  if (source) work = source->seat->session == target->seat->session ? WORK_COPY : WORK_PULL;
  command *arrival = command_new(consumer->context, consumer->lane, work, 1, 0);
  if (!arrival) return false;
  range bytes = region_bounds(&part);
  arrival->stage = STAGE_PLANNED;
  arrival->is_profiled = trace_is_on();
  arrival->source = arrival->target = part;
  command_add_access(arrival, root, bytes, ACCESS_ARRIVE);
  follow_and_replace(arrival, &target->arrivals, bytes);
  follow_and_replace(arrival, &target->writers, bytes);
  if (source) {
    arrival->source_seat = source->seat;
    follow_contents(arrival, source, bytes);
    if (work == WORK_PULL) scheduler_await_all(arrival);
  } else {
    arrival->transfer.host = region_in_host(&part, root->host);
    root->uploads++;
  }
  arrival->accesses[0].target = target;
  list_append(&target->arrivals, &arrival->accesses[0].in_replica);
  add(root, &target->valid, bytes);
  scheduler_start(arrival);
  object_release(arrival);
  return true;
}

/* The first part of `within` that a holder has and the target lacks. */
static bool first_offer(const range_set *held, const replica *target, range within, range *offer) {
  range gap;
  for (; range_set_first_gap(&target->valid, within, &gap); within.begin = gap.end) {
    if (range_set_first_in(held, gap, offer)) return true;
  }
  return false;
}

static bool is_on_a_device(cl_mem root, range bytes) {
  for (const replica *holder = root->replicas; holder; holder = holder->next) {
    if (range_set_touches(&holder->valid, bytes)) return true;
  }
  return false;
}

/* Makes one transfer of many small ones, across gaps that were never written and so are zeros. */
static void bridge_gaps(cl_mem root, replica *source, const replica *target, size_t end,
                        range *offer) {
  range next;
  while (first_offer(&source->valid, target, (range){offer->end, end}, &next)) {
    range gap = {offer->end, next.begin};
    if (gap.end - gap.begin > BRIDGED_GAP || is_on_a_device(root, gap) ||
        range_set_touches(&root->on_host.valid, gap)) {
      break;
    }
    offer->end = next.end;
  }
  add(root, &source->valid, *offer);
}

static void fetch_from(command *consumer, cl_mem root, replica *source, replica *target,
                       range wanted) {
  const range_set *held = source ? &source->valid : &root->on_host.valid;
  range offer;
  for (; first_offer(held, target, wanted, &offer); wanted.begin = offer.end) {
    if (source) bridge_gaps(root, source, target, wanted.end, &offer);
    while (offer.begin < offer.end) {
      if (!start_arrival(consumer, source, target, region_take(root, &offer, SIZE_MAX))) {
        fail_for_memory(consumer);
        return;
      }
    }
  }
}

/* What is still stale now was held only by devices whose sessions are lost. */
static void give_up_stale(const memory_access *access, replica *target) {
  cl_mem root = access->memory->root;
  for (replica *source = root->replicas; source; source = source->next) {
    range offer;
    for (range rest = access->bytes; first_offer(&source->valid, target, rest, &offer);
         rest.begin = offer.end) {
      add(root, &root->lost, offer);
      if (access->kind != ACCESS_PATCH) {
        scheduler_fail(access->owner, CL_OUT_OF_RESOURCES, "its bytes were on a node that is lost");
      }
    }
  }
}

/* Holders, best first. One whose link is broken may never come back. */
typedef enum { SAME_WORKER, OTHER_WORKER, RESUMING_WORKER, LOST_WORKER } distance;

static distance distance_of(const seat *source, const seat *target) {
  if (!seat_is_alive(source)) return LOST_WORKER;
  if (source->session == target->session) return SAME_WORKER;
  return source->session->state == SESSION_CONNECTED ? OTHER_WORKER : RESUMING_WORKER;
}

static void fetch_from_devices(const memory_access *access, replica *target, distance wanted) {
  cl_mem root = access->memory->root;
  for (replica *source = root->replicas; source; source = source->next) {
    if (source != target && distance_of(source->seat, target->seat) == wanted) {
      fetch_from(access->owner, root, source, target, access->bytes);
    }
  }
}

static void fetch_stale(const memory_access *access, replica *target) {
  cl_mem root = access->memory->root;
  range wanted = access->bytes;
  if (range_set_covers(&target->valid, wanted)) return;
  if (wanted.end - wanted.begin <= SMALL_UPLOAD) {
    fetch_from(access->owner, root, NULL, target, wanted);
  }
  fetch_from_devices(access, target, SAME_WORKER);
  fetch_from_devices(access, target, OTHER_WORKER);
  fetch_from(access->owner, root, NULL, target, wanted);
  fetch_from_devices(access, target, RESUMING_WORKER);
  if (access->owner->failure == CL_SUCCESS) give_up_stale(access, target);
}

static void record_write(memory_access *access, replica *target) {
  cl_mem root = access->memory->root;
  bool replaces_stale = false;
  EACH_HOLDER(other, root) {
    if (other == target || other->valid.count == 0) continue;
    range offer;
    replaces_stale |= first_offer(&other->valid, target, access->bytes, &offer);
    take_out(root, &other->valid, access->bytes);
    /* Both records must see the two in the same order. */
    if (other->seat) follow_accesses(access->owner, &other->arrivals, access->bytes, EDGE_ORDERS);
  }
  add(root, &target->valid, access->bytes);
  access->target = target;
  list_append(replaces_stale ? &target->arrivals : &target->writers, &access->in_replica);
}

static void note_sole_holder(cl_mem root, replica *sole, range bytes) {
  EACH_HOLDER(other, root) {
    if (other != sole) take_out(root, &other->held, bytes);
  }
  add(root, &sole->held, bytes);
}

void coherence_note_host_write(cl_mem root, range bytes) {
  for (replica *copy = root->replicas; copy; copy = copy->next) take_out(root, &copy->valid, bytes);
  add(root, &root->on_host.valid, bytes);
  note_sole_holder(root, &root->on_host, bytes);
}

/* Whether the host has all of these bytes that were ever written. */
static bool host_is_current(cl_mem root, range bytes) {
  if (root->shared_host) return false;
  range gap;
  for (; range_set_first_gap(&root->on_host.valid, bytes, &gap); bytes.begin = gap.end) {
    if (is_on_a_device(root, gap)) return false;
  }
  return true;
}

/* A read goes to another device if all its bytes are there and not on its own. */
static bool redirect_read(command *read) {
  const memory_access *access = &read->accesses[0];
  cl_mem root = access->memory->root;
  const replica *own = find_replica(root, read->lane->seat);
  if (own && range_set_covers(&own->valid, access->bytes)) return false;
  for (replica *holder = root->replicas; holder; holder = holder->next) {
    if (distance_of(holder->seat, read->lane->seat) > OTHER_WORKER ||
        !range_set_covers(&holder->valid, access->bytes)) {
      continue;
    }
    lane *there = lane_for_service(holder->seat);
    if (!there) return false;
    object_release(read->lane);
    read->lane = object_retain(there);
    read->is_reported = true;
    follow_contents(read, holder, access->bytes);
    /* That lane serves other queues too, so nothing may wait in it. */
    scheduler_await_all(read);
    return true;
  }
  return false;
}

/* Bytes that are here do not go to a device, which may have no room, just to be read back. */
static bool host_serves(const command *self) {
  if (self->work != WORK_READ || self->access_count == 0) return false;
  const memory_access *access = &self->accesses[0];
  cl_mem root = access->memory->root;
  if (!root->host || !host_is_current(root, access->bytes)) return false;
  const replica *own = find_replica(root, self->lane->seat);
  return !own || !range_set_covers(&own->valid, access->bytes);
}

static void read_from_host(command *read) {
  host_box from = region_in_host(&read->source, read->source.memory->host);
  host_box_copy(&from, &read->transfer.host);
  read->work = WORK_JOIN;
}

static void start_again(cl_mem root) {
  EACH_HOLDER(holder, root) {
    range_set_clear(&holder->valid);
    for (size_t i = 0; i < holder->held.count; i++) {
      add(root, &holder->valid, holder->held.ranges[i]);
    }
  }
  root->is_in_doubt = false;
}

bool coherence_holds_back(command *waiting) {
  for (size_t i = 0; i < waiting->access_count; i++) {
    cl_mem root = waiting->accesses[i].memory->root;
    if (!root->is_in_doubt) continue;
    if (coherence_follow_writers(waiting, root, root->bytes)) return scheduler_await_all(waiting);
    start_again(root);
  }
  return !waiting->fills_map && host_serves(waiting) && scheduler_await_all(waiting);
}

void coherence_note_failure(const command *failed) {
  for (size_t i = 0; i < failed->access_count; i++) {
    if (failed->accesses[i].target) failed->accesses[i].memory->root->is_in_doubt = true;
  }
}

void coherence_plan(command *planned) {
  if (planned->fills_map &&
      host_is_current(planned->accesses[0].memory->root, planned->accesses[0].bytes)) {
    planned->work = WORK_MARKER;
    return;
  }
  if (host_serves(planned)) {
    read_from_host(planned);
    return;
  }
  /* Where maps point into the worker's own storage, a small map's bytes still come as a copy. They
   * must land before anything after the unmap changes them. */
  if (planned->type == CL_COMMAND_UNMAP_MEM_OBJECT &&
      planned->accesses[0].memory->root->shared_host) {
    scheduler_await_all(planned);
  }
  if (planned->work == WORK_READ && redirect_read(planned)) return;
  seat *where = planned->lane->seat;
  if (!seat_is_alive(where)) return;
  for (size_t i = 0; i < planned->access_count && planned->failure == CL_SUCCESS; i++) {
    const memory_access *access = &planned->accesses[i];
    replica *target = replica_on(access->memory->root, where);
    if (!target) {
      fail_for_memory(planned);
      return;
    }
    bool overwrites = access->kind == ACCESS_OVERWRITE;
    if (!overwrites) fetch_stale(access, target);
    follow_accesses(planned, &target->arrivals, access->bytes,
                    overwrites ? EDGE_ORDERS : EDGE_NEEDS);
  }
  for (size_t i = 0; i < planned->access_count && planned->failure == CL_SUCCESS; i++) {
    memory_access *access = &planned->accesses[i];
    if (access->kind != ACCESS_READ)
      record_write(access, find_replica(access->memory->root, where));
  }
}

bool coherence_reads_lost(const command *self) {
  for (size_t i = 0; i < self->access_count; i++) {
    const memory_access *access = &self->accesses[i];
    cl_mem root = access->memory->root;
    if ((access->kind == ACCESS_READ || access->kind == ACCESS_UPDATE) &&
        (root->is_untracked || range_set_touches(&root->lost, access->bytes))) {
      return true;
    }
  }
  return false;
}

static void complete_arrival(const command *arrival, const memory_access *access) {
  cl_mem root = access->memory;
  if (!arrival->source_seat) root->uploads--;
  if (arrival->failure != CL_SUCCESS) return;
  add(root, &access->target->held, access->bytes);
  /* Our own copy is not kept beside a device's. The program's memory costs nothing. */
  if (!arrival->source_seat && !(root->flags & CL_MEM_USE_HOST_PTR)) {
    take_out(root, &root->on_host.valid, access->bytes);
    take_out(root, &root->on_host.held, access->bytes);
  }
}

static void complete_write(const command *writer, const memory_access *access) {
  cl_mem root = access->memory->root;
  if (access->target) note_sole_holder(root, access->target, access->bytes);
  if (writer->failure != CL_SUCCESS) {
    add(root, &root->lost, access->bytes);
  } else if (access->kind == ACCESS_OVERWRITE) {
    take_out(root, &root->lost, access->bytes);
  }
}

void coherence_complete(command *completed) {
  for (size_t i = 0; i < completed->access_count; i++) {
    memory_access *access = &completed->accesses[i];
    if (access->kind == ACCESS_READ) continue;
    list_remove(&access->in_replica);
    if (access->kind == ACCESS_ARRIVE) {
      complete_arrival(completed, access);
    } else if (completed->has_started) {
      complete_write(completed, access);
    }
    access->target = NULL;
    memory_trim_host(access->memory->root);
  }
}
