#include "ops/build.h"

#include <stdlib.h>

#include "residency/placement.h"
#include "util/lock.h"
#include "util/refusal.h"

/* One device's share of a step. */
typedef struct {
  program_build *build;
  executable *made;
  site *site;
  build_request *request;
  cl_int status;
} attempt;

static bool is_ordered(const build_order *order, const program_build *build) {
  /* A device for which an input holds nothing is left out of a link. */
  for (cl_uint i = 0; i < order->input_count; i++) {
    const program_build *input = program_build_for(order->inputs[i], build->device);
    if (!input || !input->made) return false;
  }
  for (cl_uint i = 0; i < order->device_count; i++) {
    if (order->devices[i]->shown == build->device->shown) return true;
  }
  return !order->devices;
}

static cl_int refuse_bundle(bundle_status status, build_step step, const char *problem) {
  bool compiles = step == STEP_COMPILE;
  if (status == BUNDLE_NO_MEMORY) return OUT_OF_MEMORY();
  if (status == BUNDLE_TOO_LARGE) {
    return REFUSE(compiles ? CL_COMPILE_PROGRAM_FAILURE : CL_BUILD_PROGRAM_FAILURE, "%s", problem);
  }
  if (step == STEP_LINK) return REFUSE(CL_INVALID_LINKER_OPTIONS, "%s", problem);
  return REFUSE(compiles ? CL_INVALID_COMPILER_OPTIONS : CL_INVALID_BUILD_OPTIONS, "%s", problem);
}

/* Reads the disk, so without the lock. Options lose their -I even where there is no source. */
static cl_int write_recipe(cl_program program, const build_order *order, bundle *whole,
                           recipe **written) {
  call *current = lock_release();
  bundle_status status = bundle_source(program->source ? program->source : "", program->source_size,
                                       order->options ? order->options : "", order->headers,
                                       order->header_count, whole);
  lock_acquire(current);
  if (status != BUNDLE_OK) return refuse_bundle(status, order->step, whole->problem);
  *written = recipe_new(order->step);
  if (!*written) {
    bundle_free(whole);
    return OUT_OF_MEMORY();
  }
  (*written)->build =
      (build_recipe){.step = order->step,
                     .source = {program->source ? whole->source_size : 0, (uint8_t *)whole->source},
                     .options = whole->options,
                     .option_sizes = whole->option_sizes,
                     .option_count = whole->option_count};
  size_t il_size = program->il.len;
  if (whole->source_size + il_size + strlen(whole->options) + whole->option_count >
      PROGRAM_MOST_BYTES) {
    return REFUSE(CL_OUT_OF_RESOURCES, "a program has at most %d bytes", PROGRAM_MOST_BYTES);
  }
  if (il_size == 0) return CL_SUCCESS;
  uint8_t *module = malloc(il_size);
  if (!module) return OUT_OF_MEMORY();
  (*written)->build.il = (blob){il_size, memcpy(module, program->specialized, il_size)};
  return CL_SUCCESS;
}

static executable *new_loaded(const build_order *order, cl_device_id device) {
  cl_uint index = 0;
  while (order->devices[index]->shown != device->shown) index++;
  size_t size = order->binary_sizes[index];
  recipe *given = recipe_new(STEP_LOAD);
  executable *made = NULL;
  if (given && (given->build.binary.data = malloc(size))) {
    memcpy(given->build.binary.data, order->binaries[index], given->build.binary.len = size);
    made = executable_new(device, given, 0);
  }
  object_release(given);
  return made;
}

static executable *new_executable(const build_order *order, const program_build *build,
                                  recipe *from) {
  if (order->step == STEP_LOAD) return new_loaded(order, build->device);
  executable *made = executable_new(build->device, from, build->loaded ? 1 : order->input_count);
  for (size_t i = 0; made && i < made->input_count; i++) {
    made->inputs[i] = object_retain(
        build->loaded ? build->loaded : program_build_for(order->inputs[i], build->device)->made);
  }
  return made;
}

/* Waits for all devices before work begins on any, which would hold up a move meanwhile. */
static void start_all(attempt *attempts, size_t count, cl_context context) {
  const attempt *end = attempts + count;
  for (bool all_are_there = false; !all_are_there;) {
    for (attempt *each = attempts; each < end; each++) {
      cl_device_id device = each->build->device;
      if (each->status == CL_SUCCESS) each->status = context_check_usable(context, device);
      if (each->status == CL_SUCCESS) each->status = placement_reach(device, true);
    }
    placement_await_pause();
    all_are_there = true;
    for (const attempt *each = attempts; each < end; each++) {
      all_are_there &= each->status != CL_SUCCESS || placement_of(each->build->device)->site;
    }
  }
  for (attempt *each = attempts; each < end; each++) {
    if (each->status != CL_SUCCESS) continue;
    each->status = placement_enter(context, each->build->device, &each->site);
  }
  for (attempt *each = attempts; each < end; each++) {
    if (each->site) each->request = site_start_build(each->site, each->made, &each->status);
  }
}

/* Returns whether its device was there to the end. */
static bool finish(attempt *self) {
  program_build *build = self->build;
  if (self->request) {
    self->status = site_finish_build(self->site, self->made, self->request, &build->log);
  }
  bool was_there = self->site && !site_is_gone(self->site);
  if (self->site) placement_leave(self->site);
  object_release(build->made);
  build->made = self->status == CL_SUCCESS ? object_retain(self->made) : NULL;
  build->status = build->made ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  if (build->made && build->made->recipe->build.step == STEP_LOAD) {
    build->loaded = object_retain(build->made);
    build->status = CL_BUILD_NONE;
  }
  object_release(self->made);
  return was_there;
}

static size_t choose_builds(cl_program program, const build_order *order, attempt *attempts) {
  size_t count = 0;
  for (cl_uint i = 0; i < program->build_count; i++) {
    program_build *build = &program->builds[i];
    bool has_input =
        program->source || program->specialized || build->loaded || order->step >= STEP_LINK;
    if (!has_input || !is_ordered(order, build)) continue;
    attempts[count++].build = build;
    build->status = CL_BUILD_IN_PROGRESS;
    free(build->log);
    free(build->options);
    build->log = NULL;
    build->options = order->options ? strdup(order->options) : NULL;
  }
  return count;
}

struct build_job {
  cl_program program;
  bool names_devices;
  cl_int bundled;
  size_t count;
  attempt attempts[];
};

cl_int build_begin(cl_program program, const build_order *order, build_job **begun) {
  build_job *self = *begun = calloc(1, sizeof *self + program->build_count * sizeof(attempt));
  if (!self) return OUT_OF_MEMORY();
  self->program = program;
  self->names_devices = order->devices;
  self->count = choose_builds(program, order, self->attempts);
  program->is_building = true;
  bundle whole = {0};
  recipe *written = NULL;
  cl_int bundled = self->bundled = write_recipe(program, order, &whole, &written);
  for (attempt *each = self->attempts; each < self->attempts + self->count; each++) {
    if (bundled != CL_SUCCESS) each->build->log = strdup(whole.problem);
    if (bundled == CL_SUCCESS) each->made = new_executable(order, each->build, written);
    each->status = bundled != CL_SUCCESS || each->made ? bundled : OUT_OF_MEMORY();
  }
  object_release(written);
  return bundled;
}

cl_int build_conclude(build_job *begun) {
  cl_program program = begun->program;
  start_all(begun->attempts, begun->count, program->context);

  /* A device whose node is gone does not fail a build that was asked of "all devices" and worked
   * on another. Its own status says so, and it takes no command. */
  cl_int status = CL_SUCCESS;
  cl_int status_of_lost = CL_SUCCESS;
  bool any_worked = false;
  for (attempt *each = begun->attempts; each < begun->attempts + begun->count; each++) {
    bool is_optional = !begun->names_devices || each->build->device->shown != each->build->device;
    bool is_excused = !finish(each) && is_optional && begun->bundled == CL_SUCCESS;
    any_worked |= each->status == CL_SUCCESS;
    cl_int *first = is_excused ? &status_of_lost : &status;
    if (*first == CL_SUCCESS) *first = each->status;
  }
  program->is_building = program->builds_in_background = false;
  backend_notify();
  free(begun);
  return status != CL_SUCCESS || any_worked ? status : status_of_lost;
}

cl_int build_run_step(cl_program program, const build_order *order) {
  build_job *job = NULL;
  cl_int status = build_begin(program, order, &job);
  return job ? build_conclude(job) : status;
}

static bool is_built(void *program) { return !((cl_program)program)->builds_in_background; }

void build_await(cl_program program) { backend_wait(is_built, program); }

/* Begins work where the executable is made. */
static cl_int enter(cl_context context, executable *wanted, site **where) {
  TRY(placement_enter(context, wanted->device, where));
  cl_int status = site_make_executable(*where, wanted);
  if (status != CL_SUCCESS) placement_leave(*where);
  return status;
}

cl_int build_get_binary(cl_context context, executable *made, blob *binary) {
  if (!made->binary.data) {
    site *where = NULL;
    TRY(enter(context, made, &where));
    cl_int status = backend_get_binary(where->at.worker, site_known_id(where, made), binary);
    placement_leave(where);
    TRY(status);
    if (made->binary.data) {
      free(binary->data);
    } else {
      made->binary = *binary;
    }
  }
  *binary = made->binary;
  return CL_SUCCESS;
}

cl_int build_check_value_size(cl_kernel kernel, cl_uint index, size_t size) {
  kernel_parameter *parameter = &kernel->info->parameters[index];
  if ((size & (size - 1)) == 0 && (parameter->usual_sizes & size)) parameter->size = size;
  if (size == parameter->size) return CL_SUCCESS;
  for (cl_uint i = 0; i < kernel->program->build_count; i++) {
    const kernel_facts *facts = kernel->in_builds[i];
    site *where = NULL;
    if (!facts || enter(kernel->program->context, facts->of, &where) != CL_SUCCESS) continue;
    cl_int status = backend_check_argument(where->at.worker, site_known_id(where, facts->of),
                                           facts->index, index, size);
    bool has_answered = !site_is_gone(where);
    placement_leave(where);
    if (status == CL_SUCCESS) parameter->size = size;
    if (has_answered) return status;
  }
  return REFUSE(CL_OUT_OF_RESOURCES, "no device that has this kernel can be reached");
}

enum { REMEMBERED_ANSWERS = 16 };

typedef struct {
  const kernel_facts *kernel;
  kernel_question question;
  size_t answer[3];
} known_answer;

typedef struct {
  attachment base;
  size_t count;
  known_answer newest[REMEMBERED_ANSWERS];
} known_answers;

static void end_answers(void *self) { (void)self; }

static bool is_answer_to(const known_answer *known, const kernel_facts *kernel,
                         const kernel_question *asked) {
  const kernel_question *then = &known->question;
  return known->kernel == kernel && then->name == asked->name &&
         then->input_count == asked->input_count && then->answer_count == asked->answer_count &&
         memcmp(then->input, asked->input, sizeof then->input) == 0;
}

cl_int build_ask_kernel(cl_context context, const kernel_facts *kernel,
                        const kernel_question *question, size_t answer[3]) {
  known_answers *known = object_attach_once(kernel->of, end_answers, sizeof *known);
  if (!known) return OUT_OF_MEMORY();
  for (size_t i = 0; i < known->count && i < REMEMBERED_ANSWERS; i++) {
    if (!is_answer_to(&known->newest[i], kernel, question)) continue;
    memcpy(answer, known->newest[i].answer, sizeof known->newest[i].answer);
    return CL_SUCCESS;
  }
  site *where = NULL;
  TRY(enter(context, kernel->of, &where));
  cl_int status = backend_ask_kernel(where->at.worker, site_known_id(where, kernel->of),
                                     kernel->index, *question, answer);
  placement_leave(where);
  TRY(status);
  known->newest[known->count++ % REMEMBERED_ANSWERS] =
      (known_answer){kernel, *question, {answer[0], answer[1], answer[2]}};
  return CL_SUCCESS;
}
