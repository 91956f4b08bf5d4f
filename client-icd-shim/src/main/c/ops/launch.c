#include "ops/launch.h"

#include "ops/planning.h"
#include "util/log.h"
#include "util/refusal.h"
#include "util/scratch.h"

placed_argument *launch_place_arguments(site *where, const argument *arguments, size_t count) {
  static scratch room;
  placed_argument *placed = scratch_borrow(&room, count * sizeof *placed);
  for (size_t i = 0; placed && i < count; i++) {
    placed[i] = (placed_argument){.value = arguments[i].value, .size = arguments[i].size};
    if (!where || !arguments[i].object) continue;
    placed[i].object = site_object_id(where, arguments[i].object);
    if (placed[i].object == 0) return NULL;
  }
  return placed;
}

bool launch_place_program(command *sent, executable *program, uint64_t *id) {
  *id = program->has_lost_state ? 0 : site_known_id(sent->site, program);
  if (*id == 0) {
    command_fail(sent, CL_OUT_OF_RESOURCES, "its program's variables were lost with their worker");
    return false;
  }
  program->has_state = program->built->may_have_variables || program->is_unrepeatable;
  return true;
}

bool launch_place_reached(command *sent, placed_buffers *placed) {
  static scratch room;
  placed->ids = scratch_borrow(&room, sent->access_count * sizeof(uint64_t));
  placed->count = 0;
  if (!placed->ids) command_fail_for_memory(sent);
  for (size_t i = 0; placed->ids && i < sent->access_count; i++) {
    const allocation *each = sent->accesses[i].memory->allocation;
    if (!each || !allocation_is_addressed_on(each, sent->site->device)) continue;
    uint64_t id = placed->ids[placed->count++] = site_object_id(sent->site, each->root);
    if (id == 0) {
      command_fail_for_memory(sent);
    } else if (each->anchor && id != each->anchored_id) {
      command_fail(sent, CL_OUT_OF_RESOURCES, "an allocation's address was lost with its worker");
    }
  }
  return sent->failure == CL_SUCCESS;
}

static bool send(command *base) {
  launch *self = (launch *)base;
  placed_launch placed = {.kernel = self->kernel->index,
                          .range = &self->range,
                          .first_group = self->first_group,
                          .argument_count = self->argument_count};
  if (self->uses_pointers && !launch_place_reached(base, &placed.reached)) return true;
  if (!launch_place_program(base, self->kernel->of, &placed.program)) return true;
  placed.arguments = launch_place_arguments(base->site, self->arguments, self->argument_count);
  return placed.arguments && backend_launch(&base->order, &placed);
}

static bool note_progress(command *base, const outcome *how) {
  launch *self = (launch *)base;
  if (how->is_handed_back && how->has_started) {
    log_line(LOG_INFO, "a launch has paused for a move, before work-group %llu",
             (unsigned long long)how->next_group);
    self->first_group = how->next_group;
    memcpy(self->range.local_size, how->local_size, self->range.dimensions * sizeof(size_t));
  }
  return false;
}

static void describe(const command *base, trace_span *span) {
  span->label = ((const launch *)base)->kernel->info->name;
}

static void release(command *base) {
  launch *self = (launch *)base;
  for (size_t i = 0; i < self->argument_count; i++) object_release(self->arguments[i].object);
  object_release(self->kernel->of);
}

const command_kind launch_kind = {.name = "launch",
                                  .plan = plan_usually,
                                  .send = send,
                                  .retries = note_progress,
                                  .describe = describe,
                                  .release = release,
                                  .can_repeat = true,
                                  .can_come_back = true};

launch *launch_new_bare(cl_context context, lane *on, const kernel_facts *kernel,
                        size_t argument_count, size_t value_bytes, size_t reached_count) {
  size_t size = sizeof(launch) + argument_count * sizeof(argument) + value_bytes;
  launch *self = command_new(&launch_kind, size, context, on, argument_count + reached_count);
  if (!self) return NULL;
  object_retain(kernel->of);
  self->kernel = kernel;
  self->argument_count = argument_count;
  return self;
}

void launch_add_reached(command *runner, reached_allocations reached) {
  for (size_t i = 0; i < reached.count; i++) {
    const allocation *each = reached.all[i];
    bool only_reads = (each->is.kind & ALLOCATIONS_SVM) && (each->is.flags & CL_MEM_READ_ONLY);
    command_add_access(runner, each->root, each->root->bytes,
                       only_reads ? ACCESS_READ : ACCESS_UPDATE);
    runner->accesses[runner->access_count - 1].is_presumed =
        i >= reached.named_count && !(each->is.kind & reached.indirect.declared);
  }
}

launch *launch_new(cl_command_queue queue, cl_kernel kernel, const work_range *range) {
  lane *on = queue->lane;
  size_t count = kernel->info->parameter_count;
  size_t value_bytes = 0;
  for (size_t i = 0; i < count; i++) {
    if (kernel->arguments[i].value) value_bytes += kernel->arguments[i].size;
  }
  const kernel_facts *facts = kernel_facts_on(kernel, on->device);
  reached_allocations reached =
      (queue->recorder ? kernel_find_named : kernel_find_reached)(kernel, on->device);
  if (!reached.all) return NULL;
  launch *self =
      launch_new_bare(kernel->program->context, on, facts, count, value_bytes, reached.count);
  if (!self) return NULL;
  self->range = *range;
  uint8_t *values = (uint8_t *)(self->arguments + count);
  for (size_t i = 0; i < count; i++) {
    argument *to = &self->arguments[i];
    *to = kernel->arguments[i];
    if (to->value) {
      to->value = memcpy(values, to->value, to->size);
      values += to->size;
    }
    if (object_retain(to->object) && to->object->kind == &memory_kind) {
      cl_mem memory = (cl_mem)to->object;
      bool writes = kernel_may_write(&facts->info->parameters[i], memory);
      command_add_access(&self->base, memory, memory->bytes, writes ? ACCESS_UPDATE : ACCESS_READ);
      record_of(memory)->known.is_unsure |= kernel_may_defy(&facts->info->parameters[i], memory);
    }
  }
  self->uses_pointers = reached.uses_pointers;
  self->indirect = reached.indirect;
  launch_add_reached(&self->base, reached);
  return self;
}

cl_int launch_ask_driver(launch *trial, size_t *suggested) {
  site *where = NULL;
  TRY(placement_enter(trial->base.context, trial->kernel->of->device, &where));
  cl_int status = site_make_executable(where, trial->kernel->of);
  placed_launch placed = {
      .program = site_known_id(where, trial->kernel->of),
      .kernel = trial->kernel->index,
      .range = &trial->range,
      .arguments = launch_place_arguments(NULL, trial->arguments, trial->argument_count),
      .argument_count = trial->argument_count};
  if (status == CL_SUCCESS && !placed.arguments) status = OUT_OF_MEMORY();
  if (status == CL_SUCCESS) status = backend_ask_launch(where->at.worker, &placed, suggested);
  placement_leave(where);
  return status;
}
