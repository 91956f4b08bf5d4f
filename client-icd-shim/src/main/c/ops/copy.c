#include "ops/copy.h"

#include "ops/planning.h"

typedef struct {
  command base;
  region target;
  /* A copy's. */
  region source;
  /* A fill's. */
  size_t pattern_size;
  uint8_t pattern[];
} copy_command;

static void describe(const command *self, trace_span *span) {
  span->bytes = region_packed_size(&((const copy_command *)self)->target);
}

static bool send_copy(command *base) {
  copy_command *self = (copy_command *)base;
  placed_region source;
  placed_region target;
  return site_place_region(base->site, &self->source, &source) &&
         site_place_region(base->site, &self->target, &target) &&
         backend_copy(&base->order, source, target);
}

command *copy_new(lane *on, cl_mem from, region source, cl_mem to, region target) {
  static const command_kind kind = {.name = "copy",
                                    .plan = plan_usually,
                                    .send = send_copy,
                                    .describe = describe,
                                    .can_repeat = true,
                                    .can_come_back = true};
  copy_command *self = command_new(&kind, sizeof *self, to->context, on, 2);
  if (!self) return NULL;
  self->source = source;
  self->target = target;
  command_add_access(&self->base, from, region_bounds(&source), ACCESS_READ);
  command_add_write(&self->base, to, &target);
  return &self->base;
}

static bool send_fill(command *base) {
  copy_command *self = (copy_command *)base;
  placed_region target;
  return site_place_region(base->site, &self->target, &target) &&
         backend_fill(&base->order, target, (blob){self->pattern_size, self->pattern});
}

command *fill_new(lane *on, cl_mem to, region target, const void *pattern, size_t pattern_size) {
  static const command_kind kind = {.name = "fill",
                                    .plan = plan_usually,
                                    .send = send_fill,
                                    .describe = describe,
                                    .can_repeat = true,
                                    .can_come_back = true};
  copy_command *self = command_new(&kind, sizeof *self + pattern_size, to->context, on, 1);
  if (!self) return NULL;
  self->target = target;
  self->pattern_size = pattern_size;
  memcpy(self->pattern, pattern, pattern_size);
  command_add_write(&self->base, to, &target);
  return &self->base;
}
