#include "ops/planning.h"

#include "ops/coherence.h"
#include "ops/host_array.h"

static bool awaits_claimant(command *self) {
  for (size_t i = 0; self->queue && i < self->access_count; i++) {
    command *claimant = self->accesses[i].record->claimant;
    if (!claimant || claimant == self) continue;
    command_add_edge(claimant, self, EDGE_ORDERS);
    return true;
  }
  return false;
}

bool plan_is_held_back(command *waiting, const host_box *host) {
  return awaits_claimant(waiting) || host_array_holds_back(waiting, host) ||
         coherence_holds_back(waiting);
}

void plan_now(command *planned) {
  coherence_plan(planned);
  host_array_note_planned(planned);
}

void plan_usually(command *self) {
  if (!plan_is_held_back(self, NULL)) plan_now(self);
}

void plan_needless(command *self) {
  static const command_kind kind = {.name = "marker", .send = marker_send, .can_come_back = true};
  if (list_is_empty(&self->dependencies)) {
    command_end(self);
  } else {
    self->kind = &kind;
    command_set_planned(self);
  }
}

bool marker_send(command *self) { return backend_mark(&self->order); }

command *marker_new(cl_context context, lane *on, size_t most_accesses) {
  static const command_kind kind = {
      .name = "marker", .plan = plan_usually, .send = marker_send, .can_come_back = true};
  return command_new(&kind, sizeof(command), context, on, most_accesses);
}
