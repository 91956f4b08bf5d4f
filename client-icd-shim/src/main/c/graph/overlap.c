#include "graph/overlap.h"

/* Enough for a transfer each way beside two kernels. Each is a queue and a thread on the worker. */
enum { MOST_LANES = 4 };

typedef struct {
  attachment base;
  size_t count;
  lane *lanes[MOST_LANES];
  /* The position of each lane's newest command. */
  uint64_t newest[MOST_LANES];
} spread;

static void end_spread(void *ended) {
  spread *self = ended;
  for (size_t i = 0; i < self->count; i++) object_release(self->lanes[i]);
}

/* The lane that ends with this command, or `count`. Behind it, a follower costs no wake-up. */
static size_t lane_behind(const spread *self, cl_command_queue queue, const command *earlier) {
  bool is_own = earlier && earlier->queue == queue && earlier->stage != STAGE_COMPLETE;
  size_t i = 0;
  while (i < self->count && !(is_own && self->newest[i] == earlier->position)) i++;
  return i;
}

/* Every unfinished command holds a reference to its lane, and so does the spread. */
static size_t load_of(const lane *each) { return each->base.references - 1; }

static size_t emptiest_lane(spread *self) {
  size_t best = 0;
  for (size_t i = 1; i < self->count; i++) {
    if (load_of(self->lanes[i]) < load_of(self->lanes[best])) best = i;
  }
  if (load_of(self->lanes[best]) == 0 || self->count == MOST_LANES) return best;
  const lane *first = self->lanes[0];
  self->lanes[self->count] = lane_new(first->part ? first->part : first->device, first->is_timed);
  return self->lanes[self->count] ? self->count++ : best;
}

void overlap_choose_lane(command *added, cl_command_type type, const cl_event *wait_list,
                         cl_uint wait_count) {
  cl_command_queue queue = added->queue;
  /* A fused device's queue has a lane on each member instead. */
  if (queue_is_in_order(queue) || context_has_hidden_devices(queue->context) ||
      added->lane != queue->lane)
    return;
  spread *self = object_attachment(queue, end_spread);
  if (!self) {
    if (!(self = object_attach(queue, end_spread, sizeof *self))) return;
    self->lanes[self->count++] = object_retain(queue->lane);
  }
  size_t chosen = lane_behind(self, queue, queue->barrier);
  for (cl_uint i = 0; chosen == self->count && i < wait_count; i++) {
    chosen = lane_behind(self, queue, wait_list[i]->command);
  }
  /* These two references are no load, and are taken again below. */
  object_release(added->lane);
  object_release(queue->lane);
  bool follows_all = (type == CL_COMMAND_BARRIER || type == CL_COMMAND_MARKER) && wait_count == 0;
  if (chosen == self->count) chosen = follows_all ? 0 : emptiest_lane(self);
  self->newest[chosen] = queue->last_position + 1;
  added->lane = object_retain(self->lanes[chosen]);
  queue->lane = object_retain(self->lanes[chosen]);
}
