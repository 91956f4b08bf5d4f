#include "ops/sparse.h"

#include "ops/changes.h"
#include "ops/planning.h"
#include "ops/reuse.h"

/* Below this, reading it all costs less than the round trip that asks what has changed. */
#define ASKED_FROM MIB
#define ASKED_PIECE (256 * MIB)
/* Sending this much costs less than a further transfer. */
#define BRIDGED_GAP (16 * KIB)
/* A write up to this size travels inside its command, as long as they are not too many. Any other
 * waits for a round trip of its own. */
#define SHORT_RUN (64 * KIB)
#define MOST_IN_SHORT_RUNS (2 * MIB)
enum { MOST_LONG_RUNS = 8 };

static range blocks_of(const command *self) {
  return recall_blocks_within(self->accesses[0].bytes, self->accesses[0].record->root->size);
}

bool sparse_suits(const command *self, const region *part) {
  const record *of = self->accesses[0].record;
  return !memory_is_image(of->root) && region_packed_size(part) > SMALL_TRANSFER &&
         region_is_solid(part) && reuse_is_sound(of);
}

static void bridge(range_set *runs, size_t gap) {
  size_t count = size_min(runs->count, 1);
  for (size_t i = 1; i < runs->count; i++) {
    if (runs->ranges[i].begin - runs->ranges[count - 1].end <= gap) {
      runs->ranges[count - 1].end = runs->ranges[i].end;
    } else {
      runs->ranges[count++] = runs->ranges[i];
    }
  }
  runs->count = count;
}

/* The runs of the command's range in which the mapped memory is not known to be as on the device.
 * False if memory ran out. */
static bool find_differences(const command *self, range_set *runs) {
  record *of = self->accesses[0].record;
  range bytes = self->accesses[0].bytes;
  range blocks = blocks_of(self);
  if (!recall_digest(&of->known, of->root->size, of->on_host.bytes, blocks, runs) ||
      (bytes.begin < blocks.begin && !range_set_add(runs, (range){bytes.begin, blocks.begin})) ||
      (blocks.end < bytes.end && !range_set_add(runs, (range){blocks.end, bytes.end}))) {
    return false;
  }
  bridge(runs, BRIDGED_GAP);
  if (range_set_size(runs, bytes) <= range_size(bytes) / 2) {
    hunch_came_true(&of->known.digests_help);
  }
  return true;
}

/* ---- Maps */

/* Attached to a map. */
typedef struct {
  attachment base;
  command *map;
  /* The record's, as of the last step. */
  uint64_t edition;
  /* What the worker is being asked, retained, or NULL; and what is left to ask. */
  command *question;
  range asked;
  range unasked;
  /* Once it has been decided what to read. */
  bool is_reading;
  range_set runs;
} progress;

/* The mapped memory now has the device's bytes, and the program has not seen them yet. */
static void end_progress(void *ended) {
  progress *self = ended;
  record *of = self->map->accesses[0].record;
  bool learns = self->is_reading && self->map->failure == CL_SUCCESS && reuse_is_sound(of) &&
                self->edition == of->known.edition;
  for (size_t i = 0; learns && i < self->runs.count; i++) {
    learns = recall_digest(&of->known, of->root->size, of->on_host.bytes,
                           recall_blocks_within(self->runs.ranges[i], of->root->size), NULL);
  }
  if (learns) recall_vouch(&of->known, blocks_of(self->map));
  range_set_clear(&self->runs);
  object_release(self->question);
}

bool sparse_has_begun(const command *map) { return object_attachment(map, end_progress); }

static void decide(progress *self) {
  self->is_reading = true;
  /* An edition that has passed, unless the bytes that it reads are the last word. */
  self->edition = self->map->accesses[0].record->known.edition - !reuse_is_last(self->map);
}

/* Only while the program waits for it can no later read land in the mapped memory. */
static void read_all(progress *self) {
  read_plan(self->map);
  if (self->map->is_blocking && self->map->stage == STAGE_PLANNED &&
      range_set_add(&self->runs, blocks_of(self->map))) {
    decide(self);
  }
}

static void plan_run(command *read) {
  if (!plan_is_held_back(read, NULL)) read_plan(read);
}

static void read_differences(progress *self) {
  static const command_kind kind = {.name = "(changes to map)",
                                    .plan = plan_run,
                                    .send = crossing_send_read,
                                    .describe = crossing_describe};
  command *map = self->map;
  record *of = map->accesses[0].record;
  if (!find_differences(map, &self->runs)) command_fail_for_memory(map);
  decide(self);
  for (size_t i = 0; i < self->runs.count && map->failure == CL_SUCCESS; i++) {
    region part = region_take(
        of->root, &(range){self->runs.ranges[i].begin, self->runs.ranges[i].end}, SIZE_MAX);
    command *read =
        read_new(&kind, map->lane, of->root, part, region_in_host(&part, of->on_host.bytes));
    if (!read) {
      command_fail_for_memory(map);
      break;
    }
    read->order.is_reported = false;
    read->order.is_profiled = trace_is_on();
    command_add_edge(read, map, EDGE_NEEDS);
    command_start(read);
    object_release(read);
  }
  if (!command_await_all(map)) command_end(map);
}

static bool follows_only_its_lane(const command *self) {
  LIST_EACH(node, &self->dependencies) {
    if (LIST_ITEM(node, edge, in_dependencies)->from->lane != self->lane) return false;
  }
  return true;
}

/* The question goes right behind what the map follows, and the map waits for the answer. */
static void ask(progress *self) {
  command *map = self->map;
  record *of = map->accesses[0].record;
  region part = region_take(of->root, &self->unasked, ASKED_PIECE);
  self->question = changes_new(map->lane, part);
  if (!self->question) {
    command_fail_for_memory(map);
    return;
  }
  self->asked = region_bounds(&part);
  self->edition = of->known.edition;
  self->question->order.is_profiled = trace_is_on();
  command_add_edge(self->question, map, EDGE_ORDERS);
  command_start(self->question);
  command_await_all(map);
}

static void take_answer(progress *self) {
  recall *known = &self->map->accesses[0].record->known;
  const digest *answer = changes_digests(self->question);
  if (answer && self->edition == known->edition) {
    memcpy(known->digests + self->asked.begin / DIGEST_BLOCK, answer,
           digest_count(range_size(self->asked)) * sizeof *answer);
    recall_vouch(known, self->asked);
  }
  object_release(self->question);
  self->question = NULL;
}

/* Returns whether comparing can spare anything. */
static bool begin(progress *self) {
  command *map = self->map;
  const recall *known = &map->accesses[0].record->known;
  range blocks = blocks_of(map);
  /* Waiting here for what it follows would keep what follows it from the worker. */
  if (!map->is_blocking && !list_is_empty(&map->dependencies)) return false;
  if (range_set_size(&known->digested, blocks) > range_size(blocks) / 2) return true;
  if (!known->digests || !map->is_blocking || range_size(blocks) < ASKED_FROM ||
      !follows_only_its_lane(map) || !reuse_is_last(map)) {
    return false;
  }
  self->unasked = blocks;
  return true;
}

void sparse_plan_map(crossing *read) {
  command *map = &read->base;
  record *of = map->accesses[0].record;
  progress *self = object_attachment(map, end_progress);
  if (!self) {
    if (!hunch_is_worth_a_try(&of->known.digests_help) ||
        !(self = object_attach(map, end_progress, sizeof *self))) {
      read_plan(map);
      return;
    }
    self->map = map;
    if (!begin(self)) {
      read_all(self);
      return;
    }
  }
  if (self->question) take_answer(self);
  if (self->is_reading) {
    command_end(map);
  } else if (self->unasked.begin < self->unasked.end) {
    ask(self);
  } else if (!command_await_all(map)) {
    (reuse_is_sound(of) ? read_differences : read_all)(self);
  }
}

/* ---- Unmaps */

static bool are_too_many(const range_set *runs) {
  size_t long_count = 0;
  size_t short_size = 0;
  for (size_t i = 0; i < runs->count; i++) {
    size_t size = range_size(runs->ranges[i]);
    long_count += size > SHORT_RUN;
    short_size += size > SHORT_RUN ? 0 : size;
  }
  return long_count > MOST_LONG_RUNS || short_size > MOST_IN_SHORT_RUNS;
}

/* The first takes the unmap's place behind what that follows, and each needs the one before. The
 * unmap has the access, and outlasts them. */
static void send_runs(command *unmap, const range_set *runs) {
  static const command_kind kind = {.name = "write", .send = crossing_send_write};
  static const command_kind last_kind = {.name = "write", .send = marker_send};
  record *of = unmap->accesses[0].record;
  command *previous = NULL;
  for (size_t i = 0; i < runs->count; i++) {
    crossing *run = command_new(&kind, sizeof *run, unmap->context, unmap->lane, 0);
    if (!run) {
      command_fail_for_memory(unmap);
      break;
    }
    range bytes = runs->ranges[i];
    run->part = region_take(of->root, &bytes, SIZE_MAX);
    run->host = region_in_host(&run->part, of->on_host.bytes);
    run->base.order.is_reported = false;
    if (previous) {
      command_add_edge(previous, &run->base, EDGE_NEEDS);
    } else {
      LIST_EACH(node, &unmap->dependencies) {
        const edge *dependency = LIST_ITEM(node, edge, in_dependencies);
        command_add_edge(dependency->from, &run->base, dependency->kind);
      }
    }
    command_set_planned(previous = &run->base);
    command_start(previous);
    object_release(run);
  }
  if (previous) command_add_edge(previous, unmap, EDGE_NEEDS);
  unmap->is_irrevocable = previous;
  unmap->kind = &last_kind;
}

/* Whether its device has the bytes of which the digests tell, and no failed wait list can stop it
 * with the blame on the program. */
static bool may_send_runs(command *unmap) {
  record *of = unmap->accesses[0].record;
  range bytes = unmap->accesses[0].bytes;
  LIST_EACH(node, &unmap->dependencies) {
    if (LIST_ITEM(node, edge, in_dependencies)->kind == EDGE_NEEDS) return false;
  }
  const replica *own = record_find(of, lane_site(unmap->lane));
  return own && range_set_covers(&own->valid, bytes) && !range_set_touches(&of->lost, bytes) &&
         !record_is_changing(of, bytes);
}

void sparse_plan_unmap(command *unmap, const host_box *source) {
  record *of = unmap->accesses[0].record;
  range_set runs = {0};
  bool is_digested = !backend_may_land_in(lane_site(unmap->lane)->at.worker, source) &&
                     hunch_is_worth_a_try(&of->known.digests_help) &&
                     find_differences(unmap, &runs);
  for (size_t gap = SHORT_RUN; are_too_many(&runs); gap *= 2) bridge(&runs, gap);
  bool is_sparse = is_digested &&
                   range_set_size(&runs, of->root->bytes) < range_size(unmap->accesses[0].bytes) &&
                   may_send_runs(unmap);
  if (is_sparse) unmap->accesses[0].kind = ACCESS_PATCH;
  plan_now(unmap);
  if (is_sparse && unmap->failure == CL_SUCCESS) send_runs(unmap, &runs);
  if (is_digested && unmap->failure == CL_SUCCESS && reuse_is_last(unmap)) {
    recall_vouch(&of->known, blocks_of(unmap));
  }
  range_set_clear(&runs);
}
