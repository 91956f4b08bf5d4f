#include "ops/arrival.h"

#include <stdlib.h>

#include "ops/crossing.h"
#include "util/sizes.h"

#define RELAY_PIECE (4 * MIB)

/* Pieces under way at once: reading one overlaps writing another. */
enum { RELAY_SLOTS = 3 };

/* An arrival, or a piece of one that passes through this process. */
typedef struct {
  crossing moves;
  /* Retained. */
  site *from;
  uint8_t *relay;
} arrival;

bool follow_accesses(command *follower, list *accesses, range bytes, edge_kind kind) {
  bool any = false;
  LIST_EACH(node, accesses) {
    const memory_access *earlier = LIST_ITEM(node, memory_access, in_replica);
    if (earlier->owner != follower && ranges_overlap(earlier->bytes, bytes)) {
      command_add_edge(earlier->owner, follower, kind);
      any = true;
    }
  }
  return any;
}

/* A failed writer shows in the record's `lost`; a failed arrival leaves just this replica wrong. */
void follow_contents(command *reader, replica *source, range bytes) {
  follow_accesses(reader, &source->arrivals, bytes, EDGE_NEEDS);
  follow_accesses(reader, &source->writers, bytes, EDGE_ORDERS);
}

/* An arrival stands for the earlier accesses that it follows and replaces. Were they kept, two
 * devices that take turns would each time wait for all their earlier turns. */
static void follow_and_replace(command *self, list *accesses, range bytes) {
  follow_accesses(self, accesses, bytes, EDGE_ORDERS);
  LIST_EACH(node, accesses) {
    range earlier = LIST_ITEM(node, memory_access, in_replica)->bytes;
    if (bytes.begin <= earlier.begin && earlier.end <= bytes.end) list_remove(node);
  }
}

static void describe(const command *base, trace_span *span) {
  crossing_describe(base, span);
  span->is_summed = base->access_count > 0;
}

static void release(command *base) {
  arrival *self = (arrival *)base;
  object_release(self->from);
  free(self->relay);
}

#define ARRIVAL_KIND(text, ...) \
  { .name = (text), .describe = describe, .release = release, __VA_ARGS__ }

static const command_kind upload_kind =
    ARRIVAL_KIND("(host to device)", .send = crossing_send_write);
static const command_kind download_kind =
    ARRIVAL_KIND("(device to host)", .send = crossing_send_read);
static const command_kind relayed_kind = ARRIVAL_KIND("(node to node, relayed)");

/* It has no access of its own: the arrival, which outlasts it, holds the memory and its record. */
static command *start_piece(const command_kind *kind, lane *on, region part, uint8_t *slot,
                            command *needed) {
  arrival *piece = command_new(kind, sizeof *piece, part.memory->context, on, 0);
  if (!piece) return NULL;
  piece->moves.part = part;
  piece->moves.host = (host_box){slot, box_of_bytes(region_packed_size(&part))};
  if (needed) command_add_edge(needed, &piece->moves.base, EDGE_NEEDS);
  command_set_planned(&piece->moves.base);
  command_start(&piece->moves.base);
  object_release(piece);
  return &piece->moves.base;
}

static bool relay(arrival *self) {
  cl_mem root = self->moves.part.memory;
  range rest = self->moves.base.accesses[0].bytes;
  size_t row_bytes = memory_is_image(root) ? root->extent[0] * root->pixel_size : 1;
  size_t slot_size = size_min(rest.end - rest.begin, size_max(RELAY_PIECE, row_bytes));
  self->moves.base.kind = &relayed_kind;
  self->relay = malloc(slot_size * RELAY_SLOTS);
  lane *reading = lane_new_on(self->from);
  command *writes[RELAY_SLOTS] = {NULL};
  bool has_memory = self->relay;
  for (size_t slot = 0; has_memory && rest.begin < rest.end; slot = (slot + 1) % RELAY_SLOTS) {
    region part = region_take(root, &rest, slot_size);
    uint8_t *bytes = self->relay + slot * slot_size;
    command *read = start_piece(&download_kind, reading, part, bytes, writes[slot]);
    writes[slot] =
        read ? start_piece(&upload_kind, self->moves.base.lane, part, bytes, read) : NULL;
    has_memory = writes[slot];
    if (read) command_add_edge(has_memory ? writes[slot] : read, &self->moves.base, EDGE_NEEDS);
  }
  object_release(reading);
  return has_memory;
}

static bool send_between_devices(command *base) {
  arrival *self = (arrival *)base;
  worker *from = self->from->at.worker;
  worker *to = base->site->at.worker;
  if (site_is_gone(self->from)) {
    command_fail(base, CL_OUT_OF_RESOURCES, "its bytes were on a node that is lost");
    return true;
  }
  if (from != to && !backend_can_pull(to, from)) return relay(self);
  placed_region source;
  placed_region target;
  return site_place_region(self->from, &self->moves.part, &source) &&
         site_place_region(base->site, &self->moves.part, &target) &&
         (from == to ? backend_copy(&base->order, source, target)
                     : backend_pull(&base->order, from, source, target));
}

static bool finds_no_link(command *self, const outcome *how) {
  (void)self;
  return how->is_unreachable;
}

static const command_kind copy_kind =
    ARRIVAL_KIND("(device to device)", .send = send_between_devices);
static const command_kind pull_kind =
    ARRIVAL_KIND("(node to node)", .send = send_between_devices, .retries = finds_no_link);

command *arrival_start(lane *on, replica *source, replica *target, region part) {
  const command_kind *kind = &upload_kind;
  if (source->site) {
    kind = source->site->at.worker == target->site->at.worker ? &copy_kind : &pull_kind;
  }
  arrival *self = command_new(kind, sizeof *self, part.memory->context, on, 1);
  if (!self) return NULL;
  command *base = &self->moves.base;
  range bytes = region_bounds(&part);
  self->moves.part = part;
  self->from = object_retain(source->site);
  if (!source->site) self->moves.host = region_in_host(&part, source->bytes);
  base->order.is_profiled = trace_is_on();
  base->order.fails_quietly = target->site->is_incoming;
  /* A pull may yet be relayed, and a peer serves it outside the order of any queue. */
  base->holds_dependents = kind == &pull_kind;
  command_add_access(base, part.memory, bytes, ACCESS_ARRIVE);
  follow_and_replace(base, &target->arrivals, bytes);
  follow_and_replace(base, &target->writers, bytes);
  follow_contents(base, source, bytes);
  if (kind == &pull_kind) command_await_all(base);
  record_plan_arrival(base->accesses, source, target);
  command_set_planned(base);
  command_start(base);
  object_release(self);
  return base;
}
