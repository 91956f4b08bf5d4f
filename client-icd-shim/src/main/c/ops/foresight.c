#include "ops/foresight.h"

#include "graph/scheduler.h"
#include "ops/coherence.h"
#include "ops/launch.h"
#include "ops/reuse.h"

/* Reads of one result that lie within this much are fetched as one. */
#define JOINED_UP_TO (16 * KIB)

enum {
  HABITS = 509,
  /* After a read, it is fetched for so many waits. */
  PATIENCE = 2,
  /* For one wait. */
  MOST_SEARCHED = 64,
  MOST_FETCHED = 8,
};

/* What the program reads of one kernel's argument, whichever object that is. A habit that another
 * has pushed out, or that is taken for another's, only costs a round trip or a needless read. */
typedef struct {
  uint64_t argument;
  /* From the start of the argument. */
  range wanted;
  unsigned patience;
} habit;

static habit habits[HABITS];

void foresight_note_read(const region *part) {
  const recall *known = &record_of(part->memory)->known;
  range bytes = region_bounds(part);
  if (known->result_of == 0 || bytes.begin < known->result_offset ||
      bytes.end - bytes.begin > SMALL_TRANSFER || !region_is_solid(part)) {
    return;
  }
  range wanted = {bytes.begin - known->result_offset, bytes.end - known->result_offset};
  habit *kept = &habits[known->result_of % HABITS];
  if (kept->argument == known->result_of && kept->patience > 0) {
    range both = {size_min(wanted.begin, kept->wanted.begin),
                  size_max(wanted.end, kept->wanted.end)};
    if (both.end - both.begin <= JOINED_UP_TO) wanted = both;
  }
  *kept = (habit){known->result_of, wanted, PATIENCE};
}

static bool is_fetchable(record *of, const site *where, range bytes) {
  cl_mem root = of->root;
  size_t unit = memory_is_image(root) ? root->extent[0] * root->pixel_size : 1;
  const replica *own = record_find(of, where);
  return bytes.begin < bytes.end && bytes.begin % unit == 0 && bytes.end % unit == 0 &&
         reuse_is_sound(of) && !of->claimant && own && range_set_covers(&own->valid, bytes) &&
         !recall_find(&of->known, bytes);
}

/* It goes to the end of the kernel's lane, and belongs to no queue. */
static bool fetch(lane *on, cl_mem root, range bytes) {
  static const command_kind kind = {.name = "(read ahead)",
                                    .send = crossing_send_read,
                                    .describe = crossing_describe,
                                    .can_come_back = true};
  command *read = read_new(&kind, on, root, region_take(root, &bytes, SIZE_MAX), (host_box){0});
  bool starts = read && reuse_is_last(read) && reuse_aim((crossing *)read);
  if (starts) {
    read->order.is_profiled = trace_is_on();
    read->order.fails_quietly = true;
    coherence_plan(read);
    command_start(read);
  }
  object_release(read);
  return starts;
}

static uint64_t argument_of(const launch *of, size_t access) {
  return ((uint64_t)(uintptr_t)of->kernel->of * 1021 + of->kernel->index) * 1021 + access;
}

/* Returns whether it started a read. */
static bool expect_result(const launch *writer, size_t index) {
  const memory_access *access = &writer->base.accesses[index];
  recall *known = &access->record->known;
  if (!access->target || known->result_of != 0) return false;
  known->result_of = argument_of(writer, index);
  known->result_offset = access->bytes.begin;
  habit *kept = &habits[known->result_of % HABITS];
  if (kept->argument != known->result_of || kept->patience == 0) return false;
  kept->patience--;
  range bytes = {access->bytes.begin + kept->wanted.begin,
                 size_min(access->bytes.begin + kept->wanted.end, access->bytes.end)};
  return is_fetchable(access->record, writer->base.site, bytes) &&
         fetch(writer->base.lane, access->record->root, bytes);
}

void foresight_before_wait(cl_command_queue queue) {
  if (placement_is_paused()) return;
  size_t searched = 0;
  size_t fetched = 0;
  for (list *node = queue->unfinished.previous;
       node != &queue->unfinished && searched++ < MOST_SEARCHED; node = node->previous) {
    const command *each = LIST_ITEM(node, command, in_queue);
    if (each->kind != &launch_kind || each->stage != STAGE_SENT ||
        each->site != lane_site(each->lane)) {
      continue;
    }
    for (size_t i = 0; i < each->access_count && fetched < MOST_FETCHED; i++) {
      fetched += expect_result((const launch *)each, i);
    }
  }
  if (fetched > 0) scheduler_run();
}
