#include "objects/executable.h"

#include <stdlib.h>

static void destroy_recipe(void *released) {
  recipe *self = released;
  free(self->build.source.data);
  free(self->build.binary.data);
  free(self->build.il.data);
  free(self->build.options);
  free(self->build.option_sizes);
  object_free(self);
}

static const object_kind recipe_kind = {"recipe", CL_INVALID_PROGRAM, destroy_recipe};

recipe *recipe_new(build_step step) {
  recipe *self = object_new(&recipe_kind, sizeof *self);
  if (self) self->build.step = step;
  return self;
}

static void destroy(void *released) {
  executable *self = released;
  list_remove(&self->in_device);
  for (size_t i = 0; i < self->input_count; i++) object_release(self->inputs[i]);
  object_release(self->recipe);
  backend_free_facts(self->built);
  free(self->kernels);
  free(self->binary.data);
  object_free(self);
}

static const object_kind executable_kind = {"executable", CL_INVALID_PROGRAM_EXECUTABLE, destroy};

executable *executable_new(cl_device_id device, recipe *from, size_t input_count) {
  executable *self = object_new(&executable_kind, sizeof *self + input_count * sizeof(void *));
  if (!self) return NULL;
  self->device = device;
  self->recipe = object_retain(from);
  self->input_count = input_count;
  list_append(&device->executables, &self->in_device);
  return self;
}

static bool names_build_time(blob source) {
  static const char *const names[] = {"__TIME__", "__DATE__", "__TIMESTAMP__"};
  for (size_t i = 0; source.len > 0 && i < sizeof names / sizeof *names; i++) {
    if (memmem(source.data, source.len, names[i], strlen(names[i]))) return true;
  }
  return false;
}

bool executable_learn(executable *self, build_facts *built) {
  self->kernels = calloc(built->kernel_count + 1, sizeof *self->kernels);
  if (!self->kernels) {
    backend_free_facts(built);
    return false;
  }
  self->built = built;
  const build_recipe *from = &self->recipe->build;
  blob options = {from->options ? strlen(from->options) : 0, (uint8_t *)from->options};
  self->is_unrepeatable = names_build_time(from->source) || names_build_time(options);
  for (size_t i = 0; i < self->input_count; i++) {
    self->is_unrepeatable |= self->inputs[i]->is_unrepeatable;
  }
  for (size_t i = 0; i < built->kernel_count; i++) {
    kernel_facts *facts = &self->kernels[i];
    property_list answers = built->kernels[i].work_group;
    facts->of = self;
    facts->index = (uint32_t)i;
    facts->info = &built->kernels[i];
    facts->max_group_size = property_number(answers, CL_KERNEL_WORK_GROUP_SIZE);
    facts->local_memory_size = property_number(answers, CL_KERNEL_LOCAL_MEM_SIZE);
    const blob *required = property_find(answers, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    if (required && required->len == sizeof facts->required_size) {
      memcpy(facts->required_size, required->data, required->len);
    }
  }
  return true;
}

bool kernels_have_same_parameters(const kernel_info *a, const kernel_info *b) {
  if (a->parameter_count != b->parameter_count) return false;
  for (size_t i = 0; i < a->parameter_count; i++) {
    if (a->parameters[i].kind != b->parameters[i].kind) return false;
  }
  return true;
}

bool executable_matches(const executable *self, const build_facts *built) {
  if (built->kernel_count != self->built->kernel_count) return false;
  for (size_t i = 0; i < built->kernel_count; i++) {
    const kernel_info *known = &self->built->kernels[i];
    if (!blobs_are_equal(known->name, built->kernels[i].name) ||
        !kernels_have_same_parameters(known, &built->kernels[i])) {
      return false;
    }
  }
  return true;
}

kernel_facts *executable_find_kernel(const executable *self, const char *name, size_t length) {
  blob wanted = {length, (uint8_t *)name};
  for (size_t i = 0; length > 0 && i < self->built->kernel_count; i++) {
    if (blobs_are_equal(self->built->kernels[i].name, wanted)) return &self->kernels[i];
  }
  return NULL;
}
