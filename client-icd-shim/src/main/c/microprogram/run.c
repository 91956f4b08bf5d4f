#include "microprogram/run.h"

#include <stdalign.h>
#include <stdlib.h>

#include "graph/scheduler.h"
#include "objects/callback.h"
#include "ops/launch.h"
#include "util/lock.h"
#include "util/refusal.h"
#include "util/sizes.h"

/* microprogram.proto's bound on pieces that the receiver has not had. */
#define WINDOW_BYTES (4 * MIB)
#define LEAST_PIECE_BYTES (4 * KIB)

typedef struct {
  uint64_t bits;
  /* Kept alive by the command's accesses. */
  cl_mem buffer;
} run_name;

typedef struct {
  command base;
  microprogram *program;
  /* Its parameters last only for the call that enqueues it. */
  micro_options options;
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
    memcpy(&bound->bits, given.value, micro_type_size(name->type));
    return CL_SUCCESS;
  }
  memcpy((void *)&bound->buffer, given.value, sizeof(cl_mem));
  if (microprogram_takes_buffer(run->program, bound->buffer)) return CL_SUCCESS;
  return REFUSE(CL_INVALID_MEM_OBJECT, "parameter %u is not a buffer of the context", index);
}

static cl_int use_memory(command *self, cl_mem memory, bool writes) {
  TRY(memory_check_usable_on(memory, self->lane->device));
  command_add_access(self, memory, memory->bytes, writes ? ACCESS_UPDATE : ACCESS_READ);
  return CL_SUCCESS;
}

static cl_int bind_names(command *self, const micro_options *options) {
  micro_run *run = (micro_run *)self;
  const microprogram *program = run->program;
  for (uint32_t i = 0; i < program->name_count; i++) {
    run->names[i] = (run_name){program->names[i].bits, program->names[i].buffer};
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
    record_of(buffer)->known.is_unsure |= group->is_written_by_kernel && !kernel_writes;
    TRY(use_memory(self, buffer, group->is_written || kernel_writes));
  }
  return CL_SUCCESS;
}

static cl_int bind_kernels(command *self, const microprogram *program) {
  for (uint32_t i = 0; i < program->step_count; i++) {
    const micro_step *step = &program->steps[i];
    if (!step->kernel) continue;
    const kernel_facts *facts = kernel_facts_on(step->kernel, self->lane->device);
    if (!facts) {
      return REFUSE(CL_INVALID_PROGRAM_EXECUTABLE,
                    "step %u: the kernel is not built for this device", i + 1);
    }
    for (size_t j = 0; j < facts->info->parameter_count; j++) {
      object *fixed = step->fixed[j].object;
      if (!fixed || fixed->kind != &memory_kind) continue;
      cl_mem memory = (cl_mem)fixed;
      record_of(memory)->known.is_unsure |= kernel_may_defy(&facts->info->parameters[j], memory);
      TRY(use_memory(self, memory, kernel_may_write(&facts->info->parameters[j], memory)));
    }
  }
  return CL_SUCCESS;
}

static size_t most_accesses(const microprogram *program) {
  size_t count = 0;
  for (uint32_t i = 0; i < program->name_count; i++) count += program->names[i].kind == NAME_BUFFER;
  for (uint32_t i = 0; i < program->step_count; i++) {
    if (program->steps[i].kernel) count += program->steps[i].kernel->info->parameter_count;
  }
  return count;
}

static bool place_name(order *sent, size_t index, placed_name *placed) {
  micro_run *run = (micro_run *)command_of(sent);
  cl_mem buffer = run->names[index].buffer;
  *placed = (placed_name){run->program->names[index].type, run->names[index].bits,
                          buffer ? site_object_id(run->base.site, buffer) : 0};
  return !buffer || placed->buffer != 0;
}

static bool place_step(order *sent, size_t index, micro_instruction *does, placed_launch *placed) {
  micro_run *run = (micro_run *)command_of(sent);
  const micro_step *step = &run->program->steps[index];
  *does = step->does;
  if (!step->kernel) return true;
  const kernel_facts *facts = kernel_facts_on(step->kernel, run->base.lane->device);
  placed->kernel = facts->index;
  placed->argument_count = facts->info->parameter_count;
  placed->arguments = launch_place_arguments(run->base.site, step->fixed, placed->argument_count);
  return placed->arguments && launch_place_program(&run->base, facts->of, &placed->program);
}

static bool send(command *self) {
  const micro_run *run = (micro_run *)self;
  placed_microprogram placed = {run->program->name_count, run->program->step_count,
                                run->options.step_limit, place_name, place_step};
  return backend_run_microprogram(&self->order, &placed);
}

typedef struct {
  attachment base;
  char text[];
} run_fault;

static void end_fault(void *self) { (void)self; }

static void note_fault(const command *self, const char *reason) {
  run_fault *noted = self->event
                         ? object_attach(self->event, end_fault, sizeof *noted + strlen(reason) + 1)
                         : NULL;
  if (noted) memcpy(noted->text, reason, strlen(reason));
}

const char *micro_run_fault(cl_event run) {
  const run_fault *noted = object_attachment(run, end_fault);
  return noted ? noted->text : NULL;
}

static bool hear_outcome(command *self, const outcome *how) {
  if (how->status != CL_SUCCESS && how->reason) note_fault(self, how->reason);
  return false;
}

static void release(command *self) { object_release(((micro_run *)self)->program); }

static const command_kind run_kind = {.name = "micro-program",
                                      .plan = plan_usually,
                                      .send = send,
                                      .retries = hear_outcome,
                                      .release = release};

cl_int micro_run_enqueue(const enqueuing *call, microprogram *program,
                         const micro_options *options) {
  micro_run *run = command_new(&run_kind, sizeof *run + program->name_count * sizeof(run_name),
                               program->context, call->queue->lane, most_accesses(program));
  if (!run) return OUT_OF_MEMORY();
  run->program = object_retain(program);
  run->options = *options;
  cl_int status = bind_names(&run->base, options);
  if (status == CL_SUCCESS) status = bind_kernels(&run->base, program);
  if (status == CL_SUCCESS) return submit(call, &run->base);
  object_release(run);
  return status;
}

static void post_control(const command *self, bool cancels, size_t consumed_bytes) {
  if (self->stage == STAGE_SENT)
    backend_control_microprogram(&self->order, cancels, consumed_bytes);
}

void micro_run_cancel(command *self) {
  micro_run *run = (micro_run *)self;
  if (self->stage >= STAGE_ENDED || run->is_cancelled) return;
  run->is_cancelled = true;
  if (self->stage == STAGE_SENT) {
    post_control(self, true, 0);
  } else if (self->failure == CL_SUCCESS) {
    note_fault(self, "the run was cancelled before its first step");
    command_set_failure(self, CL_MICROPROGRAM_CANCELLED_CLPOOL, false);
    command_reconsider(self);
    scheduler_run();
  }
  backend_flush();
}

static size_t cost_of(size_t piece_bytes) { return size_max(piece_bytes, LEAST_PIECE_BYTES); }

/* On the callbacks' thread, without the lock. The gate keeps the run's resources alive. */
static void CL_CALLBACK deliver(cl_event subject, cl_int status, void *held) {
  (void)status;
  command *self = (command *)(void *)subject;
  micro_run *run = (micro_run *)self;
  held_piece *piece = held;
  run->options.receiver(&piece->message, run->options.user_data);
  size_t cost = cost_of(piece->message.size);
  free(piece);
  lock_acquire(NULL);
  if (!object_all_are_forgotten()) {
    post_control(self, false, cost);
    run->held_bytes -= cost;
    if (run->held_bytes == 0) {
      command_start(run->gate);
      command_end(run->gate);
      object_release(run->gate);
      run->gate = NULL;
      scheduler_run();
    }
    backend_flush();
  }
  lock_release();
}

static bool close_gate(command *self) {
  micro_run *run = (micro_run *)self;
  if (run->gate) return true;
  static const command_kind gate_kind = {.name = "receiver"};
  command *gate = command_new(&gate_kind, sizeof *gate, self->context, NULL, 0);
  if (gate) command_add_edge(gate, self, EDGE_ORDERS);
  if (gate && !list_is_empty(&gate->dependents)) run->gate = object_retain(gate);
  object_release(gate);
  return run->gate != NULL;
}

static bool hold_for_receiver(command *self, const micro_piece *from) {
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
  ((micro_run *)self)->held_bytes += cost_of(from->data.len);
  callback_make_due(LIST_ITEM(due.next, callback, node), self);
  return true;
}

bool micro_run_take_piece(order *sent, const micro_piece *piece) {
  command *self = command_of(sent);
  if (self->kind != &run_kind) return false;
  const micro_run *run = (micro_run *)self;
  size_t cost = cost_of(piece->data.len);
  if (!size_fits(piece->offset, piece->data.len, piece->total) ||
      !size_fits(run->held_bytes, cost, WINDOW_BYTES)) {
    return false;
  }
  if (run->options.receiver) return hold_for_receiver(self, piece);
  post_control(self, false, cost);
  return true;
}
