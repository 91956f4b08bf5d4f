#include "microprogram/microprogram.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "objects/kernel_pointers.h"
#include "objects/sampler.h"

static void destroy(void *released) {
  microprogram *self = released;
  for (uint32_t i = 0; i < self->name_count; i++) object_release(self->names[i].buffer);
  for (uint32_t i = 0; i < self->step_count; i++) {
    micro_step *step = &self->steps[i];
    for (size_t j = 0; step->fixed && j < step->kernel->info->parameter_count; j++) {
      object_release(step->fixed[j].object);
      free(step->fixed[j].value);
    }
    free(step->fixed);
    object_release(step->kernel);
    free(step->does.operands);
    free(step->does.path.data);
  }
  free(self->names);
  free(self->steps);
  object_release(self->context);
  object_free(self);
}

const object_kind microprogram_kind = {"micro-program", CL_INVALID_MICROPROGRAM_CLPOOL, destroy};

bool microprogram_refuse(microprogram *self, uint32_t step, const char *format, ...) {
  if (self->status != CL_SUCCESS) return false;
  self->status = CL_INVALID_MICROPROGRAM_CLPOOL;
  int used = step ? snprintf(self->refusal, sizeof self->refusal, "step %u: ", step) : 0;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(self->refusal + used, sizeof self->refusal - (size_t)used, format, arguments);
  va_end(arguments);
  return false;
}

static void refuse_for_memory(microprogram *self) {
  microprogram_refuse(self, 0, "this process is out of memory");
  self->status = CL_OUT_OF_HOST_MEMORY;
}

bool microprogram_takes_buffer(const microprogram *self, cl_mem buffer) {
  return object_is(buffer, &memory_kind) && buffer->context == self->context &&
         !memory_is_image(buffer);
}

/* The array with room for one more, or NULL. Its capacity is the next power of two. */
static void *grown(microprogram *self, void *items, uint32_t count, size_t item_size) {
  if (count == MICRO_MOST_ITEMS) {
    microprogram_refuse(self, 0, "a micro-program has at most 65,536 steps and as many names");
    return NULL;
  }
  if (count & (count - 1)) return items;
  void *larger = realloc(items, (count ? 2 * (size_t)count : 1) * item_size);
  if (!larger) refuse_for_memory(self);
  return larger;
}

micro_id microprogram_add_name(microprogram *self, micro_name added) {
  micro_name *names = grown(self, self->names, self->name_count, sizeof added);
  if (!names) return CL_MICRO_NONE_CLPOOL;
  self->names = names;
  object_retain(added.buffer);
  added.group = self->name_count + 1;
  names[self->name_count] = added;
  return ++self->name_count;
}

micro_step *microprogram_add_step(microprogram *self, micro_kind kind, uint32_t detail,
                                  const micro_id *operands, size_t count) {
  micro_step *steps = grown(self, self->steps, self->step_count, sizeof *steps);
  if (!steps) return NULL;
  self->steps = steps;
  micro_id *copy = calloc(count, sizeof *copy);
  if (!copy) {
    refuse_for_memory(self);
    return NULL;
  }
  if (operands) memcpy(copy, operands, count * sizeof *copy);
  micro_step *step = &steps[self->step_count++];
  *step = (micro_step){
      .does = {.kind = kind, .operands = copy, .operand_count = count, .detail = detail}};
  return step;
}

static bool is_alive(const argument *set) {
  return (object_is(set->object, &memory_kind) || object_is(set->object, &sampler_kind)) &&
         set->object->serial == set->serial;
}

void microprogram_capture_kernel(microprogram *self, micro_step *step, cl_kernel kernel) {
  size_t count = kernel->info->parameter_count;
  step->kernel = object_retain(kernel);
  step->fixed = calloc(count + 1, sizeof(argument));
  if (!step->fixed) {
    refuse_for_memory(self);
    return;
  }
  for (cl_uint i = 0; i < self->context->shown_count && self->status == CL_SUCCESS; i++) {
    if (kernel_find_reached(kernel, self->context->devices[i]).uses_pointers) {
      microprogram_refuse(self, self->step_count, "the kernel uses shared virtual memory");
    }
  }
  for (size_t i = 0; i < count && self->status == CL_SUCCESS; i++) {
    argument set = kernel->arguments[i];
    if (step->does.operands[MICRO_ARGUMENTS + i] != CL_MICRO_NONE_CLPOOL) continue;
    if (!set.is_set) {
      microprogram_refuse(self, self->step_count, "argument %zu has no name and is not set", i);
    } else if (set.object && !is_alive(&set)) {
      microprogram_refuse(self, self->step_count, "argument %zu was released after it was set", i);
    } else if (set.value && !(set.value = malloc(set.size))) {
      refuse_for_memory(self);
    } else {
      if (set.value) memcpy(set.value, kernel->arguments[i].value, set.size);
      object_retain(set.object);
      step->fixed[i] = set;
    }
  }
}
