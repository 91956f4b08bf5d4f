#include "core/program.h"

#include <stdlib.h>
#include <string.h>

#include "core/refusal.h"
#include "fuse/recipe.h"
#include "session/lock.h"

static void destroy(void *program) {
  cl_program self = program;
  for (cl_uint i = 0; i < self->build_count; i++) {
    program_build *build = &self->builds[i];
    free(build->options);
    free(build->log);
    free(build->binary.data);
    object_release(build->made);
  }
  free(self->source);
  object_release(self->context);
  object_free(self);
}

const object_kind program_kind = {"program", CL_INVALID_PROGRAM, destroy};

static void add_build(cl_program self, cl_device_id device) {
  self->builds[self->build_count++] =
      (program_build){.seat = context_seat(self->context, device), .status = CL_BUILD_NONE};
}

cl_program program_new(cl_context context, const cl_device_id *devices, cl_uint count) {
  cl_program self =
      object_new(&program_kind, sizeof *self + context->seat_count * sizeof(program_build));
  if (!self) return NULL;
  self->context = object_retain(context);
  for (cl_uint i = 0; i < (devices ? count : context->device_count); i++) {
    cl_device_id device = devices ? devices[i] : context->seats[i].device;
    if (!program_build_for(self, device)) add_build(self, device);
  }
  self->device_count = self->build_count;
  for (cl_uint i = 0; i < self->device_count; i++) {
    for (cl_device_id member = self->builds[i].seat->device->next_member; member;
         member = member->next_member) {
      add_build(self, member);
    }
  }
  return self;
}

program_build *program_build_for(cl_program self, cl_device_id device) {
  for (cl_uint i = 0; i < self->build_count; i++) {
    if (self->builds[i].seat->device == device) return &self->builds[i];
  }
  return NULL;
}

cl_program_binary_type program_build_binary_type(const program_build *self) {
  return self->made ? self->made->built->binary_type : CL_PROGRAM_BINARY_TYPE_NONE;
}

executable *program_build_runnable(const program_build *self) {
  bool runs = self->status == CL_BUILD_SUCCESS &&
              program_build_binary_type(self) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  return runs ? self->made : NULL;
}

/* One device's share of a step. */
typedef struct {
  program_build *build;
  ProtobufCBinaryData binary;
  /* What the worker holds of that binary, if it was just loaded. */
  const executable *loaded;
  uint64_t id;
  request request;
  cl_int status;
} attempt;

static bool is_ordered(const build_order *order, const program_build *build) {
  if (order->inputs) {
    /* A device for which the inputs hold nothing is left out of a link. */
    const program_build *first = program_build_for(order->inputs[0], build->seat->device);
    if (!first || !first->made) return false;
  }
  for (cl_uint i = 0; i < order->device_count; i++) {
    if (order->devices[i] == build->seat->device->face) return true;
  }
  return !order->devices;
}

static void set_log(program_build *build, const void *text, size_t size) {
  free(build->log);
  build->log = size > 0 ? strndup(text, size) : NULL;
}

/* From malloc, and pointing into the bundle. */
static ProtobufCBinaryData *list_options(const bundle *whole) {
  ProtobufCBinaryData *list = calloc(whole->option_count + 1, sizeof *list);
  for (size_t i = 0, at = 0; list && i < whole->option_count; at += whole->option_sizes[i++] + 1) {
    list[i] = (ProtobufCBinaryData){whole->option_sizes[i], (uint8_t *)whole->options + at};
  }
  return list;
}

static cl_int start(attempt *self, const build_order *order, const bundle *whole) {
  program_build *build = self->build;
  TRY(seat_connect(build->seat));
  Clpool__Build step = CLPOOL__BUILD__INIT;
  step.id = self->id = session_new_id();
  step.device = seat_device_index(build->seat);
  step.step = order->step;
  step.source = (ProtobufCBinaryData){whole->source_size, (uint8_t *)whole->source};
  step.n_inputs = order->input_count;
  step.inputs = calloc(order->input_count + 1, sizeof *step.inputs);
  if (!step.inputs) return OUT_OF_MEMORY();
  for (cl_uint i = 0; i < order->input_count; i++) {
    const program_build *input = program_build_for(order->inputs[i], build->seat->device);
    step.inputs[i] = input && input->made ? input->made->id : 0;
  }
  if (self->loaded) {
    step.inputs[step.n_inputs++] = self->loaded->id;
  } else {
    step.binary = self->binary;
  }
  Clpool__Request message = CLPOOL__REQUEST__INIT;
  message.kind_case = CLPOOL__REQUEST__KIND_BUILD;
  message.build = &step;
  size_t size = step.source.len + strlen(whole->options) + whole->option_count + step.binary.len;
  if (size > PROGRAM_MOST_BYTES) {
    free(step.inputs);
    return REFUSE(CL_OUT_OF_RESOURCES, "a program has at most %d bytes", PROGRAM_MOST_BYTES);
  }
  lock_call()->bytes += size;
  step.n_options = whole->option_count;
  step.options = list_options(whole);
  cl_int status = step.options ? CL_SUCCESS : OUT_OF_MEMORY();
  if (step.options) request_start(&self->request, build->seat->session, &message);
  free(step.options);
  free(step.inputs);
  return status;
}

static void finish(attempt *self, const build_order *order) {
  program_build *build = self->build;
  executable *made = NULL;
  if (self->status == CL_SUCCESS) self->status = request_wait(&self->request);
  if (self->request.answer) {
    const Clpool__Reply *reply = self->request.answer->reply;
    if (reply->built && reply->built->log.len > 0) {
      set_log(build, reply->built->log.data, reply->built->log.len);
    } else if (self->status != CL_SUCCESS) {
      set_log(build, reply->reason, strlen(reply->reason));
    }
    if (self->status == CL_SUCCESS) made = executable_create(&self->request, self->id);
    if (self->status == CL_SUCCESS && !made) self->status = OUT_OF_MEMORY();
    request_discard(&self->request);
  }
  object_release(build->made);
  build->made = made;
  build->status = made ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  if (made && order->step == CLPOOL__BUILD__STEP__STEP_LOAD) build->status = CL_BUILD_NONE;
}

static cl_int refuse_bundle(bundle_status status, Clpool__Build__Step step, const char *problem) {
  bool compiles = step == CLPOOL__BUILD__STEP__STEP_COMPILE;
  if (status == BUNDLE_NO_MEMORY) return OUT_OF_MEMORY();
  if (status == BUNDLE_TOO_LARGE) {
    return REFUSE(compiles ? CL_COMPILE_PROGRAM_FAILURE : CL_BUILD_PROGRAM_FAILURE, "%s", problem);
  }
  if (step == CLPOOL__BUILD__STEP__STEP_LINK)
    return REFUSE(CL_INVALID_LINKER_OPTIONS, "%s", problem);
  return REFUSE(compiles ? CL_INVALID_COMPILER_OPTIONS : CL_INVALID_BUILD_OPTIONS, "%s", problem);
}

/* Reads the disk, so without the lock. Options lose their -I even where there is no source. */
static cl_int make_whole(cl_program self, const build_order *order, bundle *whole) {
  call *current = lock_release();
  bundle_status status = bundle_source(self->source ? self->source : "", self->source_size,
                                       order->options ? order->options : "", order->headers,
                                       order->header_count, whole);
  lock_acquire(current);
  if (status != BUNDLE_OK) return refuse_bundle(status, order->step, whole->problem);
  if (!self->source) whole->source_size = 0;
  return CL_SUCCESS;
}

cl_int program_run_step(cl_program self, const build_order *order) {
  attempt *attempts = calloc(self->build_count + 1, sizeof *attempts);
  if (!attempts) return OUT_OF_MEMORY();
  size_t count = 0;
  bool has_fused = false;
  for (cl_uint i = 0; i < self->build_count; i++) {
    program_build *build = &self->builds[i];
    if (!is_ordered(order, build)) continue;
    attempts[count].binary = program_build_for(self, build->seat->device->face)->binary;
    attempts[count].loaded = build->status == CL_BUILD_NONE ? build->made : NULL;
    attempts[count++].build = build;
    has_fused |= build->seat->device->is_fused;
    build->status = CL_BUILD_IN_PROGRESS;
    set_log(build, NULL, 0);
    free(build->options);
    build->options = order->options ? strdup(order->options) : NULL;
  }
  self->is_building = true;
  bundle whole = {0};
  cl_int bundled = make_whole(self, order, &whole);
  for (size_t i = 0; i < count; i++) {
    if (bundled != CL_SUCCESS) set_log(attempts[i].build, whole.problem, strlen(whole.problem));
    attempts[i].status = bundled == CL_SUCCESS ? start(&attempts[i], order, &whole) : bundled;
  }
  recipe *kept = NULL;
  if (bundled == CL_SUCCESS) {
    if (has_fused && self->source && order->step == CLPOOL__BUILD__STEP__STEP_BUILD)
      kept = recipe_new(self->context, &whole);
    bundle_free(&whole);
  }

  /* A device whose node is gone does not fail a build that was asked of "all devices" and worked
   * on another. Its own status says so, and it takes no command. */
  cl_int status = CL_SUCCESS;
  cl_int status_of_lost = CL_SUCCESS;
  bool any_worked = false;
  for (size_t i = 0; i < count; i++) {
    finish(&attempts[i], order);
    if (attempts[i].build->made) attempts[i].build->made->recipe = object_retain(kept);
    any_worked |= attempts[i].status == CL_SUCCESS;
    bool is_excused =
        !order->devices && bundled == CL_SUCCESS && !seat_is_alive(attempts[i].build->seat);
    cl_int *first = is_excused ? &status_of_lost : &status;
    if (*first == CL_SUCCESS) *first = attempts[i].status;
  }
  object_release(kept);
  self->is_building = false;
  free(attempts);
  return status != CL_SUCCESS || any_worked ? status : status_of_lost;
}
