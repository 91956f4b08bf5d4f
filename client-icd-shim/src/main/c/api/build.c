/* Building, compiling and linking. With a callback, each goes on in a thread of its own, and calls
 * that need the outcome wait for it. */
#include <stdlib.h>

#include "api/call.h"
#include "fuse/group.h"
#include "ops/build.h"
#include "util/os.h"

typedef void(CL_CALLBACK *build_notify)(cl_program, void *);

static cl_int check_notify(build_notify notify, const void *user_data) {
  return !notify && user_data ? REFUSE(CL_INVALID_VALUE, "user data without a callback")
                              : CL_SUCCESS;
}

static bool gives_the_same(cl_program program, const program_build *build,
                           const build_order *order) {
  const build_recipe *earlier = &build->made->recipe->build;
  return earlier->step == order->step &&
         strcmp(build->options ? build->options : "", order->options ? order->options : "") == 0 &&
         blobs_are_equal(earlier->il, (blob){program->il.len, (uint8_t *)program->specialized});
}

/* The parts of a device share one build, so a step for some must not change the code of others. */
static cl_int note_wanting_parts(cl_program program, program_build *build,
                                 const build_order *order) {
  const device_list ordered =
      order->devices ? (device_list){order->device_count, (cl_device_id *)order->devices}
                     : program->named;
  cl_device_id *all = calloc(ordered.count + build->wanted_by.count, sizeof(cl_device_id));
  if (!all) return OUT_OF_MEMORY();
  cl_uint count = 0;
  for (cl_uint i = 0; i < ordered.count; i++) {
    if (ordered.all[i]->shown == build->device) all[count++] = ordered.all[i];
  }
  cl_int status = CL_SUCCESS;
  for (cl_uint i = 0; count > 0 && build->made && i < build->wanted_by.count; i++) {
    cl_device_id other = build->wanted_by.all[i];
    bool is_replaced = !order->devices;
    for (cl_device_id up = other; up; up = up->parent) is_replaced |= device_list_has(&ordered, up);
    if (is_replaced) continue;
    all[count++] = other;
    if (!gives_the_same(program, build, order)) {
      status = REFUSE(CL_INVALID_OPERATION,
                      "parts of one device share a program's code; make a second program");
    }
  }
  device_list wanting = {0};
  if (status == CL_SUCCESS && count > 0) {
    if (!device_list_fill(&wanting, all, count)) status = OUT_OF_MEMORY();
    device_list_clear(&build->wanted_by);
    build->wanted_by = wanting;
  }
  free((void *)all);
  return status;
}

static cl_int check_step(cl_program program, const build_order *order) {
  TRY(check_device_list(program->context, order->devices, order->device_count));
  for (cl_uint i = 0; i < order->device_count; i++) {
    if (!program_build_for(program, order->devices[i])) {
      return REFUSE(CL_INVALID_DEVICE, "entry %u of the list is not a device of the program", i);
    }
  }
  build_await(program);
  if (program->is_building) return REFUSE(CL_INVALID_OPERATION, "a build is under way");
  if (program->kernel_count > 0) return REFUSE(CL_INVALID_OPERATION, "the program has kernels");
  for (cl_uint i = 0; i < program->build_count; i++) {
    TRY(note_wanting_parts(program, &program->builds[i], order));
  }
  return CL_SUCCESS;
}

static void tell(build_notify notify, cl_program program, void *user_data) {
  if (!notify) return;
  call *current = lock_release();
  notify(program, user_data);
  lock_acquire(current);
}

typedef struct {
  /* Retained. */
  cl_program program;
  build_job *job;
  build_notify notify;
  void *user_data;
} background_step;

static void *conclude_in_background(void *started) {
  background_step *self = started;
  lock_acquire(NULL);
  build_conclude(self->job);
  tell(self->notify, self->program, self->user_data);
  object_release(self->program);
  lock_release();
  free(self);
  return NULL;
}

/* False if there is no thread to be had. */
static bool go_on_in_background(background_step step) {
  background_step *kept = malloc(sizeof *kept);
  if (kept) *kept = step;
  if (!kept || !os_start_program_thread("clpool-build", conclude_in_background, kept)) {
    free(kept);
    return false;
  }
  object_retain(step.program);
  step.program->builds_in_background = true;
  return true;
}

/* Tells whether the step goes on in the background, which then calls the callback. */
static cl_int run(cl_program program, const build_order *order, build_notify notify,
                  void *user_data, bool *goes_on) {
  build_job *job = NULL;
  cl_int status = build_begin(program, order, &job);
  *goes_on = status == CL_SUCCESS && notify &&
             go_on_in_background((background_step){program, job, notify, user_data});
  return job && !*goes_on ? build_conclude(job) : status;
}

static cl_int run_and_tell(cl_program program, const build_order *order, build_notify notify,
                           void *user_data) {
  object_retain(program);
  bool goes_on = false;
  cl_int status = run(program, order, notify, user_data, &goes_on);
  if (!goes_on) tell(notify, program, user_data);
  object_release(program);
  return status;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, build_notify pfn_notify, void *user_data) {
  API_CALL();
  const build_order order = {
      .step = STEP_BUILD, .devices = device_list, .device_count = num_devices, .options = options};
  TRY(object_check(program, &program_kind));
  TRY(check_notify(pfn_notify, user_data));
  TRY(check_step(program, &order));
  if (!program->source && !program->specialized && !program->builds[0].loaded) {
    return REFUSE(CL_INVALID_OPERATION, "a linked program cannot be built");
  }
  return run_and_tell(program, &order, pfn_notify, user_data);
}

static cl_int check_headers(cl_uint count, const cl_program *programs, const char **names) {
  if (!programs != (count == 0) || !names != (count == 0)) {
    return REFUSE(CL_INVALID_VALUE, "the lists of headers and their length disagree");
  }
  for (cl_uint i = 0; i < count; i++) {
    TRY(object_check(programs[i], &program_kind));
    if (!names[i]) return REFUSE(CL_INVALID_VALUE, "header %u has no name", i);
    if (!programs[i]->source) return REFUSE(CL_INVALID_OPERATION, "header %u has no source", i);
  }
  return CL_SUCCESS;
}

cl_int clCompileProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                        const char *options, cl_uint num_input_headers,
                        const cl_program *input_headers, const char **header_include_names,
                        build_notify pfn_notify, void *user_data) {
  API_CALL();
  build_order order = {.step = STEP_COMPILE,
                       .devices = device_list,
                       .device_count = num_devices,
                       .options = options,
                       .header_count = num_input_headers};
  TRY(object_check(program, &program_kind));
  TRY(check_notify(pfn_notify, user_data));
  TRY(check_headers(num_input_headers, input_headers, header_include_names));
  TRY(check_step(program, &order));
  if (!program->source && !program->specialized) {
    return REFUSE(CL_INVALID_OPERATION, "the program has no source");
  }
  embedded_header *headers = calloc(num_input_headers + 1, sizeof *headers);
  if (!headers) return OUT_OF_MEMORY();
  for (cl_uint i = 0; i < num_input_headers; i++) {
    headers[i] = (embedded_header){header_include_names[i], input_headers[i]->source,
                                   input_headers[i]->source_size};
  }
  order.headers = headers;
  cl_int status = run_and_tell(program, &order, pfn_notify, user_data);
  free(headers);
  return status;
}

/* For each device, either all inputs hold an object or a library, or none does. */
static cl_int check_inputs(cl_program linked, const build_order *order) {
  bool links_any = false;
  for (cl_uint i = 0; i < linked->build_count; i++) {
    cl_uint usable = 0;
    for (cl_uint j = 0; j < order->input_count; j++) {
      const program_build *input = program_build_for(order->inputs[j], linked->builds[i].device);
      if (!input || !input->made) continue;
      if (program_build_binary_type(input) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
        return REFUSE(CL_INVALID_OPERATION, "input %u is an executable", j);
      }
      usable++;
    }
    if (usable != 0 && usable != order->input_count &&
        fuse_is_up(linked->context, linked->builds[i].device)) {
      return REFUSE(CL_INVALID_OPERATION, "only some of the inputs are compiled for a device");
    }
    links_any |= usable != 0;
  }
  return links_any ? CL_SUCCESS : REFUSE(CL_INVALID_OPERATION, "the inputs are not compiled");
}

static cl_int check_link(cl_context context, const build_order *order) {
  TRY(check_device_list(context, order->devices, order->device_count));
  if (!order->inputs || order->input_count == 0)
    return REFUSE(CL_INVALID_VALUE, "there is no input");
  for (cl_uint i = 0; i < order->input_count; i++) {
    TRY(object_check(order->inputs[i], &program_kind));
    if (order->inputs[i]->context != context) {
      return REFUSE(CL_INVALID_PROGRAM, "input %u is of another context", i);
    }
    build_await(order->inputs[i]);
    if (order->inputs[i]->is_building)
      return REFUSE(CL_INVALID_OPERATION, "input %u is being built", i);
  }
  return CL_SUCCESS;
}

static cl_int link_programs(cl_context context, const build_order *order, build_notify notify,
                            void *user_data, cl_program *created) {
  TRY(object_check(context, &context_kind));
  TRY(check_notify(notify, user_data));
  TRY(check_link(context, order));
  cl_program linked = program_new(context, order->devices, order->device_count);
  if (!linked) return OUT_OF_MEMORY();
  TRY(object_publish(linked));
  bool goes_on = false;
  cl_int status = check_inputs(linked, order);
  if (status == CL_SUCCESS) status = run(linked, order, notify, user_data, &goes_on);
  /* A link that could begin gives a program even if it failed, for its log. */
  if (status != CL_SUCCESS && status != CL_LINK_PROGRAM_FAILURE) {
    object_release_for_program(linked, &program_kind);
    return status;
  }
  *created = linked;
  if (!goes_on) tell(notify, linked, user_data);
  return status;
}

cl_program clLinkProgram(cl_context context, cl_uint num_devices, const cl_device_id *device_list,
                         const char *options, cl_uint num_input_programs,
                         const cl_program *input_programs, build_notify pfn_notify, void *user_data,
                         cl_int *errcode_ret) {
  API_CALL();
  const build_order order = {.step = STEP_LINK,
                             .devices = device_list,
                             .device_count = num_devices,
                             .options = options,
                             .inputs = input_programs,
                             .input_count = num_input_programs};
  RETURN_MADE(cl_program, link_programs(context, &order, pfn_notify, user_data, &made));
}
