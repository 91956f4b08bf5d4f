#include "microprogram/run.h"

#include <stdalign.h>
#include <stdlib.h>

#include "core/callback.h"
#include "core/encoder.h"
#include "core/refusal.h"
#include "core/scheduler.h"
#include "fuse/group.h"
#include "session/lock.h"
#include "session/progress.h"
#include "util/sizes.h"

/* microprogram.proto's bound on pieces that the receiver has not had. */
#define WINDOW_BYTES (4 * MIB)
#define LEAST_PIECE_BYTES (4 * KIB)

typedef struct {
  Clpool__MicroName wire;
  /* Kept alive by the command's accesses. */
  cl_mem buffer;
} run_name;

/* A command's `extra`. */
typedef struct {
  microprogram *program;
  cl_micro_receiver_clpool receiver;
  void *user_data;
  /* Owns its two arrays, `steps`, and their serialized launches. */
  Clpool__MicroRun wire;
  Clpool__MicroStep *steps;
  /* While pieces are held, the command depends on `gate`, and so cannot complete. */
  size_t held_bytes;
  command *gate;
  bool is_cancelled;
  run_name names[];
} micro_run;

typedef struct {
  cl_micro_message_clpool message;
  alignas(16) uint8_t bytes[];
} held_piece;

static cl_int take_parameter(micro_run *run, cl_uint index, cl_micro_parameter_clpool given) {
  const micro_name *name = microprogram_name(run->program, given.name);
  if (!name || name->kind == NAME_LABEL || !given.value) {
    return REFUSE(CL_INVALID_VALUE, "parameter %u needs a register or a buffer name, and a value",
                  index);
  }
  run_name *bound = &run->names[given.name - 1];
  if (name->kind == NAME_REGISTER) {
    memcpy(&bound->wire.bits, given.value, micro_type_size(name->type));
    return CL_SUCCESS;
  }
  memcpy((void *)&bound->buffer, given.value, sizeof(cl_mem));
  if (microprogram_takes_buffer(run->program, bound->buffer)) return CL_SUCCESS;
  return REFUSE(CL_INVALID_MEM_OBJECT, "parameter %u is not a buffer of the context", index);
}

static cl_int use_memory(command *self, cl_mem memory, bool writes) {
  TRY(memory_check_usable_on(memory, self->lane->seat->device));
  command_add_access(self, memory, memory->bytes, writes ? ACCESS_UPDATE : ACCESS_READ);
  return CL_SUCCESS;
}

static cl_int bind_names(command *self, const micro_options *options) {
  micro_run *run = self->extra;
  const microprogram *program = run->program;
  for (uint32_t i = 0; i < program->name_count; i++) {
    run->names[i] = (run_name){CLPOOL__MICRO_NAME__INIT, program->names[i].buffer};
    run->names[i].wire.type = program->names[i].type;
    run->names[i].wire.bits = program->names[i].bits;
  }
  for (cl_uint i = 0; i < options->parameter_count; i++) {
    TRY(take_parameter(run, i, options->parameters[i]));
  }
  for (uint32_t i = 0; i < program->name_count; i++) {
    if (program->names[i].kind != NAME_BUFFER) continue;
    cl_mem buffer = run->names[i].buffer;
    if (!buffer) return REFUSE(CL_INVALID_MEM_OBJECT, "no parameter gives name %u a buffer", i + 1);
    const micro_name *group = microprogram_name(program, program->names[i].group);
    bool kernel_writes = group->is_written_by_kernel && !(buffer->flags & CL_MEM_READ_ONLY);
    TRY(use_memory(self, buffer, group->is_written || kernel_writes));
  }
  return CL_SUCCESS;
}

static cl_int bind_kernels(command *self, const microprogram *program) {
  for (uint32_t i = 0; i < program->step_count; i++) {
    const micro_step *step = &program->steps[i];
    if (!step->kernel) continue;
    const kernel_facts *facts = kernel_facts_on(step->kernel, self->lane->seat->device, NULL);
    if (!facts) {
      return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE,
                    "step %u: the kernel is not built for this device", i + 1);
    }
    for (size_t j = 0; j < step->fixed->argument_count; j++) {
      object *fixed = step->fixed->arguments[j].object;
      if (!fixed || fixed->kind != &memory_kind) continue;
      cl_mem memory = (cl_mem)fixed;
      TRY(use_memory(self, memory, kernel_may_write(facts->info->parameters[j], memory)));
    }
  }
  return CL_SUCCESS;
}

static size_t most_accesses(const microprogram *program) {
  size_t count = 0;
  for (uint32_t i = 0; i < program->name_count; i++) count += program->names[i].kind == NAME_BUFFER;
  for (uint32_t i = 0; i < program->step_count; i++) {
    const launch *fixed = program->steps[i].fixed;
    for (size_t j = 0; fixed && j < fixed->argument_count; j++) {
      count += fixed->arguments[j].object != NULL;
    }
  }
  return count;
}

static cl_int check_worker(const session *to) {
  if (to->welcome->welcome->capabilities & CLPOOL__CAPABILITY__CAPABILITY_MICROPROGRAM) {
    return CL_SUCCESS;
  }
  return REFUSE(CL_INVALID_OPERATION, "node %s cannot run micro-programs; upgrade its clpool",
                to->node->name);
}

cl_int micro_run_enqueue(const enqueuing *call, microprogram *program,
                         const micro_options *options) {
  for (uint32_t i = 0; call->queue->lane->seat->device->is_fused && i < program->step_count; i++) {
    if (program->steps[i].kernel) TRY(fuse_place_if_bound(call->queue, program->steps[i].kernel));
  }
  TRY(seat_connect(call->queue->lane->seat));
  TRY(check_worker(call->queue->lane->seat->session));
  command *self = queue_new_command(call, WORK_MICROPROGRAM, most_accesses(program),
                                    sizeof(micro_run) + program->name_count * sizeof(run_name));
  if (!self) return OUT_OF_MEMORY();
  micro_run *run = self->extra;
  run->program = object_retain(program);
  run->receiver = options->receiver;
  run->user_data = options->user_data;
  run->wire = (Clpool__MicroRun)CLPOOL__MICRO_RUN__INIT;
  run->wire.step_limit = options->step_limit;
  cl_int status = bind_names(self, options);
  if (status == CL_SUCCESS) status = bind_kernels(self, program);
  if (status == CL_SUCCESS) return queue_submit(call, self);
  object_release(self);
  return status;
}

static bool describe_launch(const micro_step *step, const seat *where, ProtobufCBinaryData *to) {
  /* The kernel keeps its executables alive, and the lock is held until these are used. */
  launch *fixed = step->fixed;
  const kernel_facts *facts = kernel_facts_on(step->kernel, where->device, &fixed->executable);
  fixed->kernel = (uint32_t)(facts - fixed->executable->kernels);
  Clpool__Launch message;
  if (!encoder_describe_launch(fixed, where, &message)) return false;
  to->data = malloc(clpool__launch__get_packed_size(&message));
  if (to->data) to->len = clpool__launch__pack(&message, to->data);
  return to->data != NULL;
}

Clpool__MicroRun *micro_run_describe(command *self) {
  micro_run *run = self->extra;
  const microprogram *program = run->program;
  const seat *where = self->lane->seat;
  Clpool__MicroRun *wire = &run->wire;
  wire->names = (Clpool__MicroName **)calloc(program->name_count + 1, sizeof(void *));
  wire->steps = (Clpool__MicroStep **)calloc(program->step_count + 1, sizeof(void *));
  run->steps = calloc(program->step_count + 1, sizeof *run->steps);
  if (!wire->names || !wire->steps || !run->steps) return NULL;
  for (uint32_t i = 0; i < program->name_count; i++) {
    run_name *name = &run->names[i];
    wire->names[wire->n_names++] = &name->wire;
    if (name->buffer && !(name->wire.buffer = memory_remote_id(name->buffer, where))) return NULL;
  }
  for (uint32_t i = 0; i < program->step_count; i++) {
    const micro_step *step = &program->steps[i];
    run->steps[i] = step->wire;
    wire->steps[wire->n_steps++] = &run->steps[i];
    if (step->kernel && !describe_launch(step, where, &run->steps[i].launch)) return NULL;
  }
  return wire;
}

void micro_run_release(command *self) {
  micro_run *run = self->extra;
  for (size_t i = 0; i < run->wire.n_steps; i++) free(run->steps[i].launch.data);
  free(run->steps);
  free((void *)run->wire.steps);
  free((void *)run->wire.names);
  object_release(run->program);
}

static void post_control(const command *self, bool cancel, size_t consumed_bytes) {
  if (self->stage != STAGE_SENT) return;
  Clpool__MicroControl control = CLPOOL__MICRO_CONTROL__INIT;
  control.command = self->id;
  control.cancel = cancel;
  control.consumed_bytes = consumed_bytes;
  Clpool__ToWorker message = CLPOOL__TO_WORKER__INIT;
  message.kind_case = CLPOOL__TO_WORKER__KIND_MICRO_CONTROL;
  message.micro_control = &control;
  session_post(self->lane->seat->session, &message, NULL);
}

void micro_run_cancel(command *self) {
  if (self->stage >= STAGE_ENDED) return;
  micro_run *run = self->extra;
  if (run->is_cancelled) return;
  run->is_cancelled = true;
  if (self->stage == STAGE_SENT) {
    post_control(self, true, 0);
  } else if (self->failure == CL_SUCCESS) {
    self->fault = strdup("the run was cancelled before its first step");
    scheduler_withdraw(self, CL_MICROPROGRAM_CANCELLED_CLPOOL);
    scheduler_run();
  }
  progress_flush();
}

static size_t cost_of(size_t piece_bytes) { return size_max(piece_bytes, LEAST_PIECE_BYTES); }

/* On the callbacks' thread, without the lock. The gate keeps the run's resources alive. */
static void CL_CALLBACK deliver(cl_event self, cl_int status, void *held) {
  (void)status;
  micro_run *run = self->extra;
  held_piece *piece = held;
  run->receiver(&piece->message, run->user_data);
  size_t cost = cost_of(piece->message.size);
  free(piece);
  lock_acquire(NULL);
  if (!object_all_are_forgotten()) {
    post_control(self, false, cost);
    run->held_bytes -= cost;
    if (run->held_bytes == 0) {
      scheduler_end_user_event(run->gate, CL_SUCCESS);
      object_release(run->gate);
      run->gate = NULL;
      scheduler_run();
    }
    progress_flush();
  }
  lock_release();
}

static bool close_gate(command *self) {
  micro_run *run = self->extra;
  if (run->gate) return true;
  command *gate = command_new(self->context, NULL, WORK_USER, 0, 0);
  if (gate) scheduler_add_edge(gate, self, EDGE_ORDERS);
  if (gate && !list_is_empty(&gate->dependents)) run->gate = object_retain(gate);
  object_release(gate);
  return run->gate != NULL;
}

static bool hold_for_receiver(command *self, const Clpool__MicroPiece *from) {
  held_piece *piece = malloc(sizeof *piece + from->data.len);
  list due = LIST_OF(due);
  if (!piece ||
      callback_register(&due, (callback){.on_event = deliver, .user_data = piece}) != CL_SUCCESS ||
      !close_gate(self)) {
    if (!list_is_empty(&due)) free(LIST_ITEM(due.next, callback, node));
    free(piece);
    return false;
  }
  if (from->data.len > 0) memcpy(piece->bytes, from->data.data, from->data.len);
  piece->message =
      (cl_micro_message_clpool){from->tag, piece->bytes, from->data.len, from->offset, from->total};
  ((micro_run *)self->extra)->held_bytes += cost_of(from->data.len);
  callback_make_due(LIST_ITEM(due.next, callback, node), self);
  return true;
}

bool micro_run_take_piece(command *self, const Clpool__MicroPiece *piece) {
  if (self->work != WORK_MICROPROGRAM) return false;
  const micro_run *run = self->extra;
  size_t cost = cost_of(piece->data.len);
  if (!size_fits(piece->offset, piece->data.len, piece->total) ||
      !size_fits(run->held_bytes, cost, WINDOW_BYTES)) {
    return false;
  }
  if (run->receiver) return hold_for_receiver(self, piece);
  post_control(self, false, cost);
  return true;
}
