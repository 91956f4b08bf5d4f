/* Decides whether a launch is split, and leads it through plan.h's phases. */
#include "fuse/split.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuse/group.h"
#include "fuse/plan.h"
#include "ops/coherence.h"
#include "ops/submit.h"
#include "settings/settings.h"
#include "util/log.h"
#include "util/os.h"
#include "util/sizes.h"

/* With the local size left open, parts are multiples of this, so the driver can group well. */
enum { OPEN_STEP = 64 };

static const char was_split[] = "split";

static void tell(history *known, const char *decision, size_t parts) {
  if (trace_is_on()) trace_note(known->name, decision);
  if (strcmp(known->told, decision) == 0) return;
  (void)snprintf(known->told, sizeof known->told, "%s", decision);
  if (decision == was_split) {
    log_line(LOG_INFO, "fuse: split %s over %zu members", known->name, parts);
  } else {
    log_line(LOG_INFO, "fuse: %s runs whole: %s", known->name, decision);
  }
}

/* How many work-items along a dimension stay together. */
static size_t step_in(const work_range *range, size_t dimension, size_t members) {
  if (range->local_size[0] != 0) return range->local_size[dimension];
  size_t step = OPEN_STEP;
  while (step > 1 && range->global_size[dimension] / step < members * 8) step /= 2;
  return step;
}

static size_t steps_in(const work_range *range, size_t dimension, size_t members) {
  return range->global_size[dimension] / step_in(range, dimension, members);
}

/* The last that can be shared out finely, as its parts usually write far apart; else the finest. */
static size_t dimension_to_split(const work_range *range, size_t members) {
  size_t best = 0;
  for (size_t i = 1; i < range->dimensions; i++) {
    size_t steps = steps_in(range, i, members);
    if (steps >= members * 4 || steps >= steps_in(range, best, members)) best = i;
  }
  return best;
}

static const char *hazard_in_range(const kernel_facts *facts, const work_range *range,
                                   size_t members) {
  if (range->local_size[0] == 0 &&
      (facts->info->verdict.sees_groups || facts->required_size[0] != 0)) {
    return "it can tell its work-groups, and their size is left to the driver";
  }
  for (size_t i = 0; i < 3 && range->local_size[0] != 0; i++) {
    if (range->global_size[i] % range->local_size[i] != 0) return "its work-groups differ in size";
  }
  if (steps_in(range, dimension_to_split(range, members), members) < 2) return "it is too small";
  return NULL;
}

static const char *hazard_in_arguments(const command *whole) {
  for (size_t i = 0; i < whole->access_count; i++) {
    const memory_access *written = &whole->accesses[i];
    if (written->kind == ACCESS_READ) continue;
    cl_mem memory = written->memory;
    if (memory_is_image(memory) && memory->parent) return "it writes an image over a buffer";
    for (size_t j = 0; j < whole->access_count; j++) {
      const memory_access *other = &whole->accesses[j];
      if (other->memory != memory && other->memory->root == written->memory->root &&
          ranges_overlap(other->bytes, written->bytes)) {
        return "two of its arguments overlap";
      }
    }
  }
  return NULL;
}

static bool is_forced(void) { return settings_get()->fuse_split_always; }

static const char *objection_to(const plan *self) {
  return is_forced() ? NULL : policy_objection(self->history, self->size);
}

static size_t member_index(const plan *self, const part *share) {
  return context_index(self->whole->context, share->lane->device);
}

/* A member that had nowhere else to go may have moved in with another. */
static bool shares_a_device(const plan *self, size_t earlier_parts, const lane *member) {
  const site *own = lane_site(member);
  for (size_t i = 0; own && i < earlier_parts; i++) {
    const site *other = lane_site(self->parts[i].lane);
    if (other && other->at.worker == own->at.worker && other->at.index == own->at.index)
      return true;
  }
  return false;
}

/* Keeps the members that are ready to run a part. */
static void keep_able_parts(plan *self) {
  const launch *call = (const launch *)self->whole;
  size_t most = steps_in(&call->range, self->dimension, self->size.members);
  size_t kept = 0;
  for (size_t i = 0; i < self->part_count; i++) {
    part share = self->parts[i];
    const kernel_verdict *verdict = &share.kernel->info->verdict;
    cl_context context = self->whole->context;
    cl_device_id member = share.lane->device;
    if (kept < most && verdict->is_prepared && !*verdict->hazard &&
        fuse_tools_on(context, member) && fuse_is_up(context, member) &&
        !shares_a_device(self, kept, share.lane)) {
      self->parts[kept++] = share;
    } else {
      object_release(share.kernel->of);
      object_release(share.lane);
    }
  }
  self->part_count = kept;
}

static void share_out(plan *self) {
  const work_range *range = &((const launch *)self->whole)->range;
  size_t step = step_in(range, self->dimension, self->size.members);
  size_t left = range->global_size[self->dimension];
  double speed_left = 0;
  for (size_t i = 0; i < self->part_count; i++) {
    speed_left += policy_speed(self->history, member_index(self, &self->parts[i]));
  }
  for (size_t i = 0; i < self->part_count; i++) {
    part *share = &self->parts[i];
    double speed = policy_speed(self->history, member_index(self, share));
    size_t later = self->part_count - 1 - i;
    size_t steps_left = left / step;
    size_t steps = (size_t)((double)steps_left * speed / speed_left + 0.5);
    share->first = range->global_size[self->dimension] - left;
    share->size = later == 0 ? left : step * size_max(1, size_min(steps, steps_left - later));
    left -= share->size;
    speed_left -= speed;
  }
}

/* While the parts run, nothing else may change what they are compared with. */
static void set_claims(const plan *self, command *claimant) {
  for (size_t i = 0; i < self->output_count; i++) {
    record *of = record_of(self->outputs[i].memory);
    if (claimant || of->claimant == self->whole) of->claimant = claimant;
  }
}

/* Returns whether there is anything to wait for. */
static bool await_quiet(const plan *self) {
  for (size_t i = 0; i < self->output_count; i++) {
    cl_mem root = self->outputs[i].memory->root;
    coherence_follow_changes(self->whole, record_of(root), root->bytes);
  }
  return command_await_all(self->whole);
}

static void set_measuring(plan *self, bool measures) {
  if (measures && !self->is_measuring) self->history->measuring++;
  if (!measures && self->is_measuring) self->history->measuring--;
  self->is_measuring = measures;
}

/* Returns false, for it to go on as an ordinary launch. */
static bool run_whole(plan *self, const char *reason) {
  tell(self->history, reason, 1);
  set_claims(self, NULL);
  plan_clear(self);
  self->phase = PHASE_WHOLE;
  self->whole->times.start_ns = self->whole->times.end_ns = 0;
  set_measuring(self, false);
  set_measuring(self, policy_wants_measure(self->history, self->size, os_now_ns()));
  self->whole->order.is_profiled |= self->is_measuring;
  return false;
}

/* An element holds whole ones of each parameter that names the output. */
static void find_elements(const plan *self) {
  const launch *call = (const launch *)self->whole;
  const kernel_parameter *parameters = self->parts[0].kernel->info->parameters;
  for (size_t i = 0; i < call->argument_count; i++) {
    output *out = plan_output_of(self, &call->arguments[i]);
    if (!out) continue;
    size_t own =
        memory_is_image(out->memory) ? out->memory->pixel_size : parameters[i].element_size;
    size_t earlier = out->element_size;
    while (out->element_size % size_max(own, 1) != 0 && out->element_size < out->size) {
      out->element_size += earlier;
    }
  }
}

static bool decide(plan *self) {
  /* An earlier launch that it waits for anyway may be about to tell the kernel's time. */
  bool may_learn = self->history->ns_per_item == 0 && self->history->measuring > 0;
  if (may_learn && command_await_all(self->whole)) return true;
  const char *objection = objection_to(self);
  if (objection) return run_whole(self, objection);
  if (await_quiet(self)) return true;
  const launch *call = (const launch *)self->whole;
  const char *hazard = call->kernel->info->verdict.hazard;
  if (*hazard) return run_whole(self, hazard);
  keep_able_parts(self);
  if (self->part_count < 2) return run_whole(self, "fewer than two members have its parts built");
  find_elements(self);
  share_out(self);
  set_claims(self, self->whole);
  set_measuring(self, true);
  self->whole->times.submit_ns = self->whole->times.start_ns = os_now_ns();
  event_set_status(self->whole->event, CL_SUBMITTED);
  self->phase = PHASE_INPUTS;
  plan_fetch_inputs(self);
  return true;
}

static void learn_from_split(const plan *self) {
  part_measure *measures = calloc(self->part_count, sizeof *measures);
  if (!measures) return;
  const work_range *range = &((const launch *)self->whole)->range;
  double items_per_row = self->size.items / (double)range->global_size[self->dimension];
  for (size_t i = 0; i < self->part_count; i++) {
    const part *share = &self->parts[i];
    measures[i] = (part_measure){member_index(self, share), items_per_row * (double)share->size,
                                 share->launch->times.end_ns - share->launch->times.start_ns};
  }
  policy_learn_split(self->history, measures, self->part_count,
                     self->whole->times.end_ns - self->whole->times.start_ns);
  free(measures);
}

static bool finish_phase(plan *self) {
  bool worked = plan_take_steps(self);
  if (self->phase == PHASE_COMMIT) {
    self->whole->times.end_ns = os_now_ns();
    if (worked) {
      tell(self->history, was_split, self->part_count);
      learn_from_split(self);
    } else {
      command_fail(self->whole, CL_OUT_OF_RESOURCES, "a member lost its share of the result");
    }
    command_end(self->whole);
    return true;
  }
  if (!worked || self->conflict) {
    self->history->had_conflict |= self->conflict != 0;
    return run_whole(self, worked ? "its work-groups wrote different values to one element"
                                  : "a part of it failed");
  }
  static void (*const starts[])(plan *) = {
      [PHASE_PARTS] = plan_run_parts, [PHASE_MERGE] = plan_merge, [PHASE_COMMIT] = plan_commit};
  starts[++self->phase](self);
  return true;
}

static void end_plan(void *ended) {
  plan *self = ended;
  const command *whole = self->whole;
  if (self->phase == PHASE_WHOLE && self->is_measuring && whole->stage == STAGE_COMPLETE &&
      whole->failure == CL_SUCCESS) {
    policy_learn_whole(self->history, self->size.items,
                       whole->times.end_ns - whole->times.start_ns);
  }
  set_measuring(self, false);
  set_claims(self, NULL);
  plan_clear(self);
  free(self->outputs);
}

/* While it is split, the whole launch only waits for the steps of one phase after another. */
static void plan_split(command *whole) {
  plan *self = object_attachment(whole, end_plan);
  if (self->phase == PHASE_UNDECIDED && plan_is_held_back(whole, NULL)) return;
  while (self->phase != PHASE_WHOLE) {
    if (!(self->phase == PHASE_UNDECIDED ? decide(self) : finish_phase(self))) break;
    if (whole->stage == STAGE_ENDED || command_await_all(whole)) return;
  }
  plan_usually(whole);
}

static bool find_outputs(plan *self, const kernel_info *info) {
  const launch *call = (const launch *)self->whole;
  self->outputs = calloc(self->whole->access_count + 1, sizeof *self->outputs);
  for (size_t i = 0; self->outputs && i < call->argument_count; i++) {
    cl_mem memory = (cl_mem)call->arguments[i].object;
    if (!memory || memory->base.kind != &memory_kind ||
        !kernel_may_write(&info->parameters[i], memory) ||
        plan_output_of(self, &call->arguments[i])) {
      continue;
    }
    size_t size = memory->bytes.end - memory->bytes.begin;
    self->outputs[self->output_count++] =
        (output){.memory = memory, .size = size, .element_size = 1};
    self->size.writable_bytes += size;
  }
  return self->outputs != NULL;
}

static void find_parts(plan *self, cl_command_queue queue, cl_kernel kernel) {
  EACH_MEMBER(member, self->history->shown) {
    const kernel_facts *facts = kernel_facts_on(kernel, member);
    lane *on = facts ? fuse_lane_on(queue, member) : NULL;
    if (!on) continue;
    object_retain(facts->of);
    self->parts[self->part_count++] = (part){.lane = object_retain(on), .kernel = facts};
  }
}

static const char *hazard_in(const launch *call, size_t members) {
  if (call->uses_pointers) return "it uses shared virtual memory";
  const char *binding = study_binding(call->kernel->of);
  if (binding) return binding;
  const kernel_facts *facts = call->kernel;
  const kernel_verdict *verdict = &facts->info->verdict;
  if (!verdict->is_known) return "its worker has not judged it";
  if (*verdict->hazard) return verdict->hazard;
  const char *hazard = hazard_in_range(facts, &call->range, members);
  return hazard ? hazard : hazard_in_arguments(&call->base);
}

void fuse_consider(cl_command_queue queue, launch *call, cl_kernel kernel) {
  static command_kind split_kind;
  command *launched = &call->base;
  cl_context context = launched->context;
  cl_device_id shown = launched->lane->device->shown;
  const kernel_info *info = call->kernel->info;
  history *known = study_history(call->kernel, shown, context->device_count);
  if (!known) return;
  const size_t *sizes = call->range.global_size;
  double items = (double)sizes[0] * (double)sizes[1] * (double)sizes[2];
  if (!is_forced() && policy_skips(known, items, os_now_ns())) {
    tell(known, "it is too short", 1);
    return;
  }
  size_t members = 0;
  EACH_MEMBER(member, shown) { members++; }
  const char *hazard = hazard_in(call, members);
  if (hazard) {
    tell(known, hazard, 1);
    return;
  }

  plan *self = object_attach(launched, end_plan, sizeof *self + members * sizeof(part));
  if (!self) return;
  list_init(&self->steps);
  self->whole = launched;
  self->history = known;
  self->size = (launch_size){items, 0, members, info->verdict.has_loops};
  self->dimension = dimension_to_split(&call->range, members);
  split_kind = launch_kind;
  split_kind.plan = plan_split;
  launched->kind = &split_kind;
  if (!find_outputs(self, info)) self->phase = PHASE_WHOLE;
  find_parts(self, queue, kernel);
  if (objection_to(self) && !policy_may_soon_approve(known, self->size)) return;
  fuse_build_tools(context, shown);
  study_kernel(kernel, shown, true);
}
