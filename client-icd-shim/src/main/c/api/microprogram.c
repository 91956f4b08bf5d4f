#include <limits.h>

#include "api/call.h"
#include "fuse/place.h"
#include "microprogram/microprogram.h"
#include "microprogram/run.h"

/* So that each definition is checked against the public header. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE_FUNCTION(result, member, name, parameters) result name parameters;
CL_MICROPROGRAM_FUNCTIONS_CLPOOL(DECLARE_FUNCTION)

static cl_int create(cl_context context, microprogram **created) {
  TRY(object_check(context, &context_kind));
  microprogram *self = object_new(&microprogram_kind, sizeof *self);
  if (!self) return OUT_OF_MEMORY();
  self->context = object_retain(context);
  return object_hand_out(self, CL_SUCCESS, created);
}

microprogram *clCreateMicroprogramCLPOOL(cl_context context, cl_int *errcode_ret) {
  API_CALL();
  RETURN_MADE(microprogram *, create(context, &made));
}

cl_int clRetainMicroprogramCLPOOL(microprogram *program) {
  API_CALL();
  return object_retain_for_program(program, &microprogram_kind);
}

cl_int clReleaseMicroprogramCLPOOL(microprogram *program) {
  API_CALL();
  return object_release_for_program(program, &microprogram_kind);
}

/* Recording on a finalized micro-program spoils it: its next enqueue must not quietly omit that. */
static bool can_record(microprogram *program) {
  if (object_check(program, &microprogram_kind) != CL_SUCCESS) return false;
  if (program->is_finalized) microprogram_refuse(program, 0, "it was changed after finalizing");
  return program->status == CL_SUCCESS;
}

micro_id clMicroNewRegisterCLPOOL(microprogram *program, cl_uint type, const void *value) {
  API_CALL();
  if (!can_record(program)) return 0;
  if (type < CL_MICRO_INT_CLPOOL || type > CL_MICRO_DOUBLE_CLPOOL) {
    return microprogram_refuse(program, 0, "name %u: 0x%X is not a register's type",
                               program->name_count + 1, type);
  }
  micro_name added = {.kind = NAME_REGISTER, .type = type};
  if (value) memcpy(&added.bits, value, micro_type_size(type));
  return microprogram_add_name(program, added);
}

micro_id clMicroNewBufferCLPOOL(microprogram *program, cl_mem buffer) {
  API_CALL();
  if (!can_record(program)) return 0;
  if (buffer && !microprogram_takes_buffer(program, buffer)) {
    return microprogram_refuse(program, 0, "name %u: %p is not a buffer of the context",
                               program->name_count + 1, (void *)buffer);
  }
  return microprogram_add_name(program, (micro_name){.kind = NAME_BUFFER, .buffer = buffer});
}

micro_id clMicroNewLabelCLPOOL(microprogram *program) {
  API_CALL();
  return can_record(program) ? microprogram_add_name(program, (micro_name){.kind = NAME_LABEL}) : 0;
}

void clMicroPlaceCLPOOL(microprogram *program, micro_id label) {
  API_CALL();
  if (!can_record(program)) return;
  micro_name *name = microprogram_name(program, label);
  if (!name || name->kind != NAME_LABEL || name->is_placed) {
    microprogram_refuse(program, program->step_count + 1,
                        "what is placed before it is not a label, or was placed already");
    return;
  }
  name->is_placed = true;
  name->position = program->step_count;
}

static cl_uint add_step(microprogram *program, micro_kind kind, uint32_t detail,
                        const micro_id *operands, size_t count) {
  bool is_added =
      can_record(program) && microprogram_add_step(program, kind, detail, operands, count);
  return is_added ? program->step_count : 0;
}

#define RECORD(kind, detail, ...)                                    \
  add_step(program, MICRO_##kind, detail, (micro_id[]){__VA_ARGS__}, \
           sizeof((micro_id[]){__VA_ARGS__}) / sizeof(micro_id))

cl_uint clMicroComputeCLPOOL(microprogram *program, micro_id target, cl_uint operation, micro_id a,
                             micro_id b) {
  API_CALL();
  return RECORD(COMPUTE, operation, target, a, b);
}

cl_uint clMicroBranchCLPOOL(microprogram *program, micro_id label, cl_uint comparison, micro_id a,
                            micro_id b) {
  API_CALL();
  cl_uint number = RECORD(BRANCH, comparison, a, b);
  if (number) program->steps[number - 1].label = label;
  return number;
}

cl_uint clMicroSwapCLPOOL(microprogram *program, micro_id a, micro_id b) {
  API_CALL();
  return RECORD(SWAP, 0, a, b);
}

cl_uint clMicroLoadCLPOOL(microprogram *program, micro_id value, micro_id buffer, micro_id offset) {
  API_CALL();
  return RECORD(LOAD, 0, value, buffer, offset);
}

cl_uint clMicroStoreCLPOOL(microprogram *program, micro_id value, micro_id buffer,
                           micro_id offset) {
  API_CALL();
  return RECORD(STORE, 0, value, buffer, offset);
}

cl_uint clMicroFillCLPOOL(microprogram *program, micro_id pattern, micro_id buffer, micro_id offset,
                          micro_id size) {
  API_CALL();
  return RECORD(FILL, 0, pattern, buffer, offset, size);
}

cl_uint clMicroCopyCLPOOL(microprogram *program, micro_id source, micro_id target,
                          micro_id source_offset, micro_id target_offset, micro_id size) {
  API_CALL();
  return RECORD(COPY, 0, source, target, source_offset, target_offset, size);
}

cl_uint clMicroSendCLPOOL(microprogram *program, cl_uint tag, micro_id what, micro_id offset,
                          micro_id size) {
  API_CALL();
  return RECORD(SEND, tag, what, offset, size);
}

/* Only the worker knows the grant, so it judges where the path leads. */
static cl_uint give_path(microprogram *program, cl_uint number, const char *path) {
  if (number == 0) return 0;
  size_t length = path ? strnlen(path, PATH_MAX) : 0;
  if (length == 0 || length == PATH_MAX) {
    return microprogram_refuse(program, number, "a path has 1 to %d bytes", PATH_MAX - 1);
  }
  uint8_t *copy = (uint8_t *)strdup(path);
  if (!copy) return microprogram_refuse(program, number, "this process is out of memory");
  program->steps[number - 1].does.path = (blob){length, copy};
  return number;
}

cl_uint clMicroLoadFileCLPOOL(microprogram *program, const char *path, micro_id buffer,
                              micro_id offset, micro_id size) {
  API_CALL();
  return give_path(program, RECORD(LOAD_FILE, 0, buffer, offset, size), path);
}

cl_uint clMicroSaveFileCLPOOL(microprogram *program, const char *path, micro_id buffer,
                              micro_id offset, micro_id size) {
  API_CALL();
  return give_path(program, RECORD(SAVE_FILE, 0, buffer, offset, size), path);
}

cl_uint clMicroLaunchCLPOOL(microprogram *program, cl_kernel kernel, cl_uint num_arguments,
                            const micro_id *arguments, cl_uint work_dim,
                            const micro_id *global_offset, const micro_id *global_size,
                            const micro_id *local_size) {
  API_CALL();
  if (!can_record(program)) return 0;
  uint32_t number = program->step_count + 1;
  if (!object_is(kernel, &kernel_kind) || kernel->program->context != program->context) {
    return microprogram_refuse(program, number, "%p is not a kernel of the context",
                               (void *)kernel);
  }
  size_t count = kernel->info->parameter_count;
  if (num_arguments > count || (num_arguments > 0 && !arguments)) {
    return microprogram_refuse(program, number, "the kernel has %zu arguments, and %u are named",
                               count, arguments ? num_arguments : 0);
  }
  if (work_dim < 1 || work_dim > 3 || !global_size) {
    return microprogram_refuse(program, number, "a range has 1 to 3 dimensions and a global size");
  }
  micro_step *step =
      microprogram_add_step(program, MICRO_LAUNCH, work_dim, NULL, MICRO_ARGUMENTS + count);
  if (!step) return 0;
  micro_id *operands = step->does.operands;
  for (cl_uint i = 0; i < work_dim; i++) {
    if (global_offset) operands[i] = global_offset[i];
    operands[MICRO_GLOBAL + i] = global_size[i];
    if (local_size) operands[MICRO_LOCAL + i] = local_size[i];
  }
  for (cl_uint i = 0; i < num_arguments; i++) operands[MICRO_ARGUMENTS + i] = arguments[i];
  microprogram_capture_kernel(program, step, kernel);
  return number;
}

static cl_int check_sound(const microprogram *program) {
  return program->status == CL_SUCCESS ? CL_SUCCESS
                                       : REFUSE(program->status, "%s", program->refusal);
}

cl_int clFinalizeMicroprogramCLPOOL(microprogram *program) {
  API_CALL();
  TRY(object_check(program, &microprogram_kind));
  if (!program->is_finalized && program->status == CL_SUCCESS) microprogram_check(program);
  program->is_finalized = true;
  return check_sound(program);
}

cl_int clEnqueueMicroprogramCLPOOL(cl_command_queue queue, microprogram *program,
                                   cl_uint num_parameters,
                                   const cl_micro_parameter_clpool *parameters, cl_ulong step_limit,
                                   cl_micro_receiver_clpool receiver, void *user_data,
                                   cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                                   cl_event *event) {
  API_CALL();
  const enqueuing call = {
      queue, CL_COMMAND_MICROPROGRAM_CLPOOL, num_events_in_wait_list, event_wait_list, event,
      false};
  TRY(check_enqueuing(&call));
  TRY(object_check(program, &microprogram_kind));
  TRY(check_sound(program));
  if (!program->is_finalized) return REFUSE(CL_INVALID_OPERATION, "finalize the micro-program");
  if (program->context != queue->context) {
    return REFUSE(CL_INVALID_CONTEXT, "the micro-program and the queue are of different contexts");
  }
  if (num_parameters > 0 && !parameters) {
    return REFUSE(CL_INVALID_VALUE, "the parameters and their number disagree");
  }
  if (step_limit == 0) return REFUSE(CL_INVALID_VALUE, "a run needs a step limit above zero");
  for (uint32_t i = 0; fuse_is_fused(queue->lane->device) && i < program->step_count; i++) {
    if (program->steps[i].kernel) fuse_place_if_bound(queue, program->steps[i].kernel);
  }
  const micro_options options = {num_parameters, parameters, step_limit, receiver, user_data};
  return micro_run_enqueue(&call, program, &options);
}

cl_int clCancelMicroprogramCLPOOL(cl_event run) {
  API_CALL();
  TRY(object_check(run, &event_kind));
  if (run->type != CL_COMMAND_MICROPROGRAM_CLPOOL) {
    return REFUSE(CL_INVALID_EVENT, "the event is not that of a micro-program");
  }
  micro_run_cancel(run->command);
  return CL_SUCCESS;
}

const char *clGetMicroprogramRefusalCLPOOL(microprogram *program) {
  API_CALL();
  return object_is(program, &microprogram_kind) ? program->refusal : "this is not a micro-program";
}

const char *clGetMicroprogramFaultCLPOOL(cl_event run) {
  API_CALL();
  if (!object_is(run, &event_kind)) return "this is not an event";
  if (run->status >= 0) return "";
  const char *fault = micro_run_fault(run);
  return fault ? fault : "a command that it depends on failed, or its node was lost";
}

#define ENTRY(result, member, name, parameters) NAMED_FUNCTION(#name, name),
const named_function microprogram_functions[] = {
    CL_MICROPROGRAM_FUNCTIONS_CLPOOL(ENTRY){NULL, NULL}};
