#include "fuse/plan.h"

#include <stdlib.h>
#include <string.h>

#include "fuse/reach.h"
#include "ops/copy.h"
#include "ops/submit.h"
#include "ops/transfer.h"
#include "util/sizes.h"

enum {
  SMALLEST_CHUNK = 256,
  MOST_BLOCKS = 1024,
  /* Work-items of the tools go in multiples of this, so that a driver compiles for few shapes. */
  TOOL_GROUP = 16,
  UNCHANGED = -1,
};

/* Takes over the reference, and starts the step after `needed`. Either may be NULL. */
static command *add_step(plan *self, command *step, command *needed) {
  if (!step || self->is_out_of_memory) {
    self->is_out_of_memory = true;
    object_release(step);
    return NULL;
  }
  list_append(&self->steps, &step->in_queue);
  step->order.is_profiled |= trace_is_on();
  step->order.is_reported = step->order.is_profiled;
  if (needed) command_add_edge(needed, step, EDGE_NEEDS);
  command_add_edge(step, self->whole, EDGE_ORDERS);
  command_start(step);
  return step;
}

bool plan_take_steps(plan *self) {
  bool worked = !self->is_out_of_memory;
  for (list *node; (node = list_pop(&self->steps));) {
    command *step = LIST_ITEM(node, command, in_queue);
    worked &= step->failure == CL_SUCCESS;
    object_release(step);
  }
  return worked;
}

static cl_mem recorded(plan *self, cl_mem made) {
  if (made && record_start(made)) return made;
  object_release(made);
  self->is_out_of_memory = true;
  return NULL;
}

static cl_mem new_buffer(plan *self, size_t size) {
  return recorded(self, memory_new(self->whole->context, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_WRITE,
                                   NULL, 0, size));
}

static cl_mem new_image_like(plan *self, const output *out) {
  cl_mem like = out->memory;
  cl_mem made =
      memory_new(like->context, like->type, like->flags & MEMORY_KERNEL_ACCESS, NULL, 0, out->size);
  if (made) {
    made->format = like->format;
    made->pixel_size = like->pixel_size;
    memcpy(made->extent, like->extent, sizeof made->extent);
    made->row_pitch = like->extent[0] * like->pixel_size;
  }
  return recorded(self, made);
}

static range within(cl_mem memory, range bytes) {
  return (range){memory->bytes.begin + bytes.begin, memory->bytes.begin + bytes.end};
}

/* Of an image, they are a box of whole rows. */
static region region_of_bytes(cl_mem memory, range bytes) {
  if (memory_is_image(memory)) return region_take(memory, &bytes, SIZE_MAX);
  return region_of_buffer(memory, bytes.begin, box_of_bytes(bytes.end - bytes.begin));
}

/* Takes from the start of `rest` what one copy can write. Rows of several layers may take three. */
static range take_box(cl_mem memory, range *rest) {
  range taken = *rest;
  if (memory_is_image(memory)) {
    region_take(memory, rest, SIZE_MAX);
    taken.end = rest->begin;
  }
  rest->begin = taken.end;
  return taken;
}

static command *new_copy(lane *on, cl_mem from, cl_mem to, range bytes) {
  return copy_new(on, from, region_of_bytes(from, bytes), to, region_of_bytes(to, bytes));
}

static command *new_read(lane *on, cl_mem from, uint8_t *to) {
  return transfer_new_read(on, from, region_of_all(from), (host_box){to, box_of_bytes(from->size)});
}

/* A call of one of the tools, over whole blocks of an output. */
typedef struct {
  const char *name;
  const output *over;
  range bytes;
  /* The original and one copy are read. Then come one or two buffers that are written. */
  cl_mem original;
  cl_mem read_copy;
  cl_mem written_copy;
  cl_mem flags;
  cl_ulong parameter;
} tool_call;

static void add_buffer(command *to, size_t *index, cl_mem memory, range bytes, access_kind kind) {
  ((launch *)to)->arguments[(*index)++].object = object_retain(memory);
  command_add_access(to, memory, within(memory, bytes), kind);
}

static command *new_tool(const plan *self, lane *on, tool_call tool) {
  size_t chunk = tool.over->chunk_size;
  const cl_ulong values[] = {tool.bytes.end, chunk, tool.parameter};
  size_t count = tool.written_copy ? 7 : 6;
  const executable *tools = fuse_tools_on(self->whole->context, on->device);
  const kernel_facts *kernel =
      tools ? executable_find_kernel(tools, tool.name, strlen(tool.name)) : NULL;
  launch *call =
      kernel ? launch_new_bare(self->whole->context, on, kernel, count, sizeof values, 0) : NULL;
  if (!call) return NULL;
  command *made = &call->base;
  size_t index = 0;
  add_buffer(made, &index, tool.original, tool.bytes, ACCESS_READ);
  add_buffer(made, &index, tool.read_copy, tool.bytes, ACCESS_READ);
  if (tool.written_copy) add_buffer(made, &index, tool.written_copy, tool.bytes, ACCESS_UPDATE);
  add_buffer(made, &index, tool.flags, tool.flags->bytes, ACCESS_UPDATE);
  uint8_t *kept = memcpy(call->arguments + count, values, sizeof values);
  for (size_t i = 0; index + i < count; i++) {
    call->arguments[index + i] =
        (argument){.size = sizeof *values, .value = kept + i * sizeof *values};
  }
  size_t groups = (tool.bytes.end - tool.bytes.begin - 1) / (TOOL_GROUP * chunk) + 1;
  call->range = (work_range){
      1, {groups * TOOL_GROUP, 1, 1}, {tool.bytes.begin / chunk}, {TOOL_GROUP, 1, 1}, {0}};
  return made;
}

output *plan_output_of(const plan *self, const argument *given) {
  for (size_t i = 0; i < self->output_count; i++) {
    if (given->object == &self->outputs[i].memory->base) return &self->outputs[i];
  }
  return NULL;
}

static work_range range_of(const plan *self, const part *share) {
  work_range own = ((const launch *)self->whole)->range;
  own.part.dimension = self->dimension;
  own.part.first = share->first;
  own.part.size = share->size;
  return own;
}

static range bytes_of_blocks(const output *out, size_t first, size_t end) {
  return (range){first * out->block_size, size_min(end * out->block_size, out->size)};
}

/* What a part can use of one of the launch's objects, from its start. Of an output, whole blocks.
 */
static range bytes_used(const plan *self, const part *share, cl_mem memory) {
  const launch *whole = (const launch *)self->whole;
  const kernel_parameter *parameters = share->kernel->info->parameters;
  work_range own = range_of(self, share);
  size_t size = memory->bytes.end - memory->bytes.begin;
  const output *out = NULL;
  range used = {size, 0};
  for (size_t i = 0; i < whole->argument_count; i++) {
    if (whole->arguments[i].object != &memory->base) continue;
    range more = reach_of(&parameters[i], size, &own, whole->arguments, whole->argument_count);
    used = (range){size_min(used.begin, more.begin), size_max(used.end, more.end)};
    out = plan_output_of(self, &whole->arguments[i]);
  }
  if (!out) return used;
  return bytes_of_blocks(out, used.begin / out->block_size, (used.end - 1) / out->block_size + 1);
}

static command *new_part_launch(const plan *self, const part *share) {
  const launch *whole = (const launch *)self->whole;
  command *made = (command *)launch_new_bare(self->whole->context, share->lane, share->kernel,
                                             whole->argument_count, 0, 0);
  if (!made) return NULL;
  made->order.is_profiled = true;
  launch *call = (launch *)made;
  call->range = range_of(self, share);
  for (size_t i = 0; i < whole->argument_count; i++) {
    argument *given = &call->arguments[i];
    *given = whole->arguments[i];
    const output *out = plan_output_of(self, given);
    if (out) given->object = &share->drafts[out - self->outputs].argument->base;
    if (object_retain(given->object) && given->object->kind == &memory_kind) {
      cl_mem memory = (cl_mem)given->object;
      range used = bytes_used(self, share, (cl_mem)whole->arguments[i].object);
      command_add_access(made, memory, within(memory, used), out ? ACCESS_UPDATE : ACCESS_READ);
    }
  }
  return made;
}

static void choose_blocks(output *out) {
  out->chunk_size = ((SMALLEST_CHUNK - 1) / out->element_size + 1) * out->element_size;
  if (memory_is_image(out->memory)) out->chunk_size = out->memory->extent[0] * out->element_size;
  out->block_size = TOOL_GROUP * out->chunk_size;
  while (out->size / out->block_size >= MOST_BLOCKS) out->block_size *= 2;
  out->block_count = (out->size + out->block_size - 1) / out->block_size;
}

/* Before any part runs: a member's driver may serve no read for another member while it computes,
 * and the parts would then run one after the other. */
void plan_fetch_inputs(plan *self) {
  const command *whole = self->whole;
  for (size_t i = 0; i < self->output_count; i++) choose_blocks(&self->outputs[i]);
  for (size_t i = 0; i < self->part_count; i++) {
    command *marker = marker_new(whole->context, self->parts[i].lane, whole->access_count);
    for (size_t j = 0; marker && j < whole->access_count; j++) {
      cl_mem memory = whole->accesses[j].memory;
      range used = bytes_used(self, &self->parts[i], memory);
      command_add_access(marker, memory, within(memory, used), ACCESS_READ);
    }
    add_step(self, marker, NULL);
  }
}

static bool prepare_draft(plan *self, const output *out, draft *made) {
  bool is_image = memory_is_image(out->memory);
  made->copy = new_buffer(self, out->size);
  made->argument = is_image ? new_image_like(self, out) : object_retain(made->copy);
  made->original = is_image ? new_buffer(self, out->size) : object_retain(out->memory);
  made->flags = calloc(out->block_count, 1);
  return made->copy && made->argument && made->original && made->flags;
}

static bool prepare(plan *self) {
  for (size_t i = 0; i < self->output_count; i++) {
    output *out = &self->outputs[i];
    out->owners = calloc(out->block_count, sizeof *out->owners);
    if (!out->owners) return false;
  }
  for (size_t i = 0; i < self->part_count; i++) {
    draft *drafts = self->parts[i].drafts = calloc(self->output_count + 1, sizeof *drafts);
    if (!drafts) return false;
    for (size_t j = 0; j < self->output_count; j++) {
      if (!prepare_draft(self, &self->outputs[j], &drafts[j])) return false;
    }
  }
  return true;
}

static void run_part(plan *self, part *share) {
  command *last = NULL;
  for (size_t i = 0; i < self->output_count; i++) {
    cl_mem memory = self->outputs[i].memory;
    const draft *own = &share->drafts[i];
    range used = bytes_used(self, share, memory);
    last = add_step(self, new_copy(share->lane, memory, own->argument, used), last);
    if (own->original != memory) {
      last = add_step(self, new_copy(share->lane, memory, own->original, used), last);
    }
  }
  last = add_step(self, new_part_launch(self, share), last);
  share->launch = object_retain(last);
  for (size_t i = 0; i < self->output_count; i++) {
    const output *out = &self->outputs[i];
    cl_mem flags = new_buffer(self, out->block_count);
    if (!flags) return;
    const draft *own = &share->drafts[i];
    range used = bytes_used(self, share, out->memory);
    if (own->argument != own->copy) {
      last = add_step(self, new_copy(share->lane, own->argument, own->copy, used), last);
    }
    tool_call changed = {"changed", out,  used,  own->original,
                         own->copy, NULL, flags, out->block_size};
    last = add_step(self, new_tool(self, share->lane, changed), last);
    last = add_step(self, new_read(share->lane, flags, share->drafts[i].flags), last);
    object_release(flags);
  }
}

void plan_run_parts(plan *self) {
  self->is_out_of_memory |= !prepare(self);
  for (size_t i = 0; i < self->part_count && !self->is_out_of_memory; i++) {
    run_part(self, &self->parts[i]);
  }
}

static void find_owners(const plan *self, size_t index) {
  const output *out = &self->outputs[index];
  for (size_t block = 0; block < out->block_count; block++) {
    size_t first = 0;
    while (first < self->part_count && !self->parts[first].drafts[index].flags[block]) first++;
    out->owners[block] = first < self->part_count ? (int)first : UNCHANGED;
  }
}

/* A block's owner takes each later member's changes to it into its own copy. */
static command *merge_output(plan *self, size_t index, cl_mem conflict, command *last) {
  const output *out = &self->outputs[index];
  for (size_t i = 1; i < self->part_count; i++) {
    const draft *theirs = &self->parts[i].drafts[index];
    for (size_t first = 0, end = 0; first < out->block_count; first = size_max(end, first + 1)) {
      int owner = out->owners[first];
      end = first;
      while (end < out->block_count && out->owners[end] == owner && theirs->flags[end]) end++;
      if (end == first || owner == (int)i) continue;
      const part *home = &self->parts[owner];
      tool_call merge = {"merge",
                         out,
                         bytes_of_blocks(out, first, end),
                         home->drafts[index].original,
                         theirs->copy,
                         home->drafts[index].copy,
                         conflict,
                         out->element_size};
      last = add_step(self, new_tool(self, home->lane, merge), last);
    }
  }
  return last;
}

void plan_merge(plan *self) {
  cl_mem conflict = new_buffer(self, sizeof self->conflict);
  if (!conflict) return;
  command *last = NULL;
  for (size_t i = 0; i < self->output_count; i++) {
    find_owners(self, i);
    last = merge_output(self, i, conflict, last);
  }
  if (last) add_step(self, new_read(self->parts[0].lane, conflict, &self->conflict), last);
  object_release(conflict);
}

void plan_commit(plan *self) {
  self->whole->has_started = true;
  for (size_t i = 0; i < self->output_count; i++) {
    const output *out = &self->outputs[i];
    for (size_t first = 0, end = 0; first < out->block_count; first = end) {
      int owner = out->owners[first];
      while (end < out->block_count && out->owners[end] == owner) end++;
      if (owner == UNCHANGED) continue;
      const part *share = &self->parts[owner];
      for (range rest = bytes_of_blocks(out, first, end); rest.begin < rest.end;) {
        range bytes = take_box(out->memory, &rest);
        add_step(self, new_copy(share->lane, share->drafts[i].copy, out->memory, bytes), NULL);
      }
    }
  }
}

void plan_clear(plan *self) {
  for (size_t i = 0; i < self->part_count; i++) {
    part *share = &self->parts[i];
    for (size_t j = 0; share->drafts && j < self->output_count; j++) {
      object_release(share->drafts[j].argument);
      object_release(share->drafts[j].original);
      object_release(share->drafts[j].copy);
      free(share->drafts[j].flags);
    }
    free(share->drafts);
    object_release(share->launch);
    object_release(share->lane);
    object_release(share->kernel->of);
  }
  self->part_count = 0;
  for (size_t i = 0; i < self->output_count; i++) {
    free(self->outputs[i].owners);
    self->outputs[i].owners = NULL;
  }
  plan_take_steps(self);
}
