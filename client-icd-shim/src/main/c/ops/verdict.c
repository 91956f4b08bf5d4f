#include "ops/verdict.h"

#include <stdlib.h>

#include "residency/placement.h"
#include "residency/record.h"

typedef struct {
  /* Its executable is retained. */
  const kernel_facts *about;
  site *where;
  study_request *request;
} question;

static bool is_answered(const kernel_verdict *verdict, bool prepares) {
  return prepares ? verdict->is_prepared : verdict->is_known;
}

static void start(question *self, cl_kernel kernel, cl_device_id device, bool prepares) {
  const kernel_facts *facts = kernel_facts_on(kernel, device);
  if (!facts || is_answered(&facts->info->verdict, prepares)) return;
  self->about = facts;
  object_retain(facts->of);
  if (placement_enter(kernel->program->context, device, &self->where) != CL_SUCCESS) return;
  if (site_make_executable(self->where, facts->of) != CL_SUCCESS) return;
  self->request = backend_start_study(self->where->at.worker, site_known_id(self->where, facts->of),
                                      facts->index, prepares);
}

void verdict_learn(cl_kernel kernel, bool (*is_wanted)(cl_context, cl_device_id, cl_device_id),
                   cl_device_id given, bool prepares) {
  cl_context context = kernel->program->context;
  question *asked = calloc(context->device_count, sizeof *asked);
  for (cl_uint i = 0; asked && i < context->device_count; i++) {
    cl_device_id device = context->devices[i];
    if (is_wanted(context, device, given)) start(&asked[i], kernel, device, prepares);
  }
  for (cl_uint i = 0; asked && i < context->device_count; i++) {
    if (asked[i].request) backend_finish_study(asked[i].request, asked[i].about->info);
    if (asked[i].where) placement_leave(asked[i].where);
    if (asked[i].about) object_release(asked[i].about->of);
  }
  free(asked);
}

static bool is_elsewhere(cl_mem memory, cl_device_id device) {
  const site *own = placement_of(device)->site;
  EACH_HOLDER(holder, record_of(memory)) {
    if (holder->site && holder->site != own) return true;
  }
  return false;
}

static bool is_same(cl_context unused, cl_device_id device, cl_device_id given) {
  (void)unused;
  return device == given;
}

bool verdict_learn_if_shared(cl_kernel kernel, cl_device_id device) {
  const kernel_info *info = kernel_facts_on(kernel, device)->info;
  if (kernel->program->context->device_count == 1 || info->verdict.is_known) return false;
  for (size_t i = 0; i < info->parameter_count; i++) {
    const kernel_parameter *parameter = &info->parameters[i];
    cl_mem memory = (cl_mem)kernel->arguments[i].object;
    if (parameter->kind == PARAMETER_BUFFER && memory &&
        (parameter->type_qualifier & CL_KERNEL_ARG_TYPE_CONST) &&
        kernel_may_write(parameter, memory) && is_elsewhere(memory, device)) {
      verdict_learn(kernel, is_same, device, false);
      return true;
    }
  }
  return false;
}
