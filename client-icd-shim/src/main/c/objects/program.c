#include "objects/program.h"

#include <stdlib.h>

static void destroy(void *program) {
  cl_program self = program;
  for (cl_uint i = 0; i < self->build_count; i++) {
    program_build *build = &self->builds[i];
    free(build->options);
    free(build->log);
    object_release(build->made);
    object_release(build->loaded);
    device_list_clear(&build->wanted_by);
  }
  device_list_clear(&self->named);
  free(self->source);
  free(self->il.data);
  free(self->specialized);
  object_release(self->context);
  object_free(self);
}

const object_kind program_kind = {"program", CL_INVALID_PROGRAM, destroy};

static void add_build(cl_program self, cl_device_id device) {
  self->builds[self->build_count++] = (program_build){.device = device, .status = CL_BUILD_NONE};
}

cl_program program_new(cl_context context, const cl_device_id *devices, cl_uint count) {
  cl_program self =
      object_new(&program_kind, sizeof *self + context->device_count * sizeof(program_build));
  if (!self) return NULL;
  self->context = object_retain(context);
  if (!device_list_fill(&self->named, devices ? devices : context->named.all,
                        devices ? count : context->named.count)) {
    object_release(self);
    return NULL;
  }
  for (cl_uint i = 0; i < self->named.count; i++) {
    cl_device_id device = device_root(self->named.all[i]);
    if (!program_build_for(self, device)) add_build(self, device);
  }
  for (cl_uint i = context->shown_count; i < context->device_count; i++) {
    if (program_build_for(self, context->devices[i]->shown)) add_build(self, context->devices[i]);
  }
  return self;
}

static program_build *find_build(cl_program self, cl_device_id whole) {
  for (cl_uint i = 0; i < self->build_count; i++) {
    if (self->builds[i].device == whole) return &self->builds[i];
  }
  return NULL;
}

program_build *program_build_for(cl_program self, cl_device_id device) {
  program_build *found = find_build(self, device);
  return found ? found : find_build(self, device_root(device));
}

cl_program_binary_type program_build_binary_type(const program_build *self) {
  return self->made ? self->made->built->binary_type : CL_PROGRAM_BINARY_TYPE_NONE;
}

executable *program_build_runnable(const program_build *self) {
  return self->status == CL_BUILD_SUCCESS && executable_can_run(self->made) ? self->made : NULL;
}

executable *program_first_runnable(cl_program self) {
  for (cl_uint i = 0; i < self->build_count && !self->is_building; i++) {
    executable *built = program_build_runnable(&self->builds[i]);
    if (built) return built;
  }
  return NULL;
}
