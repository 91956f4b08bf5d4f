/* What finalizing checks. The worker's Checker has the same rules. */
#include "microprogram/microprogram.h"

typedef struct {
  microprogram *program;
  micro_step *step;
  uint32_t number;
} place;

#define REFUSE_AT(at, ...) microprogram_refuse((at)->program, (at)->number, __VA_ARGS__)

static micro_name *operand(const place *at, size_t index) {
  return microprogram_name(at->program, at->step->does.operands[index]);
}

static bool is_none(const place *at, size_t index) {
  return at->step->does.operands[index] == CL_MICRO_NONE_CLPOOL;
}

static bool is_integer(const micro_name *name) { return name->type < CL_MICRO_FLOAT_CLPOOL; }

static bool wants_register(const place *at, size_t index, const char *role) {
  const micro_name *name = operand(at, index);
  return (name && name->kind == NAME_REGISTER) || REFUSE_AT(at, "%s is not a register", role);
}

static bool wants_buffer(const place *at, size_t index, const char *role) {
  const micro_name *name = operand(at, index);
  return (name && name->kind == NAME_BUFFER) || REFUSE_AT(at, "%s is not a buffer name", role);
}

static bool wants_integer(const place *at, size_t index, const char *role) {
  return wants_register(at, index, role) &&
         (is_integer(operand(at, index)) || REFUSE_AT(at, "%s is not an integer register", role));
}

/* The step's operands from `first` on are offsets and sizes, which may be left out. */
static bool wants_range(const place *at, size_t first) {
  for (size_t i = first; i < at->step->does.operand_count; i++) {
    if (!is_none(at, i) && !wants_integer(at, i, "an offset or a size")) return false;
  }
  return true;
}

static bool wants_one_type(const place *at, size_t a, size_t b) {
  return wants_register(at, a, "an operand") && wants_register(at, b, "an operand") &&
         (operand(at, a)->type == operand(at, b)->type ||
          REFUSE_AT(at, "the registers differ in type; convert one with CL_MICRO_SET_CLPOOL"));
}

static bool check_compute(const place *at) {
  uint32_t operation = at->step->does.detail;
  if (!wants_register(at, 0, "the target")) return false;
  if (operation >= CL_MICRO_SET_CLPOOL && operation <= CL_MICRO_SQRT_CLPOOL) {
    if (!is_none(at, 2)) return REFUSE_AT(at, "the operation takes one operand");
    if (operation == CL_MICRO_SET_CLPOOL) return wants_register(at, 1, "an operand");
    if (operation == CL_MICRO_SQRT_CLPOOL && is_integer(operand(at, 0))) {
      return REFUSE_AT(at, "a square root needs floating-point registers");
    }
    return wants_one_type(at, 0, 1);
  }
  if (operation >= CL_MICRO_REM_CLPOOL && operation <= CL_MICRO_SHR_CLPOOL) {
    if (!wants_integer(at, 0, "the target")) return false;
  } else if (operation < CL_MICRO_ADD_CLPOOL || operation > CL_MICRO_MAX_CLPOOL) {
    return REFUSE_AT(at, "0x%X is not an operation", operation);
  }
  return wants_one_type(at, 0, 1) && wants_one_type(at, 0, 2);
}

static bool check_branch(const place *at) {
  const micro_name *label = microprogram_name(at->program, at->step->label);
  uint32_t comparison = at->step->does.detail;
  if (!label || label->kind != NAME_LABEL) return REFUSE_AT(at, "the destination is not a label");
  if (!label->is_placed) return REFUSE_AT(at, "the label was never placed");
  at->step->does.destination = label->position;
  if (comparison == CL_MICRO_ALWAYS_CLPOOL) {
    return (is_none(at, 0) && is_none(at, 1)) || REFUSE_AT(at, "ALWAYS takes no registers");
  }
  if (comparison < CL_MICRO_EQ_CLPOOL || comparison > CL_MICRO_GE_CLPOOL) {
    return REFUSE_AT(at, "0x%X is not a comparison", comparison);
  }
  return wants_one_type(at, 0, 1);
}

static bool check_argument(const place *at, size_t index) {
  const kernel_parameter *parameter = &at->step->kernel->info->parameters[index];
  micro_name *name = operand(at, MICRO_ARGUMENTS + index);
  bool is_register = name && name->kind == NAME_REGISTER;
  switch (parameter->kind) {
    case PARAMETER_VALUE:
      if (!is_register) return REFUSE_AT(at, "argument %zu is not a register", index);
      /* Where only the driver knows the size, it checks that when the step runs. */
      return parameter->size == 0 || parameter->size == micro_type_size(name->type) ||
             REFUSE_AT(at, "argument %zu takes %zu bytes, and its register has %zu", index,
                       (size_t)parameter->size, micro_type_size(name->type));
    case PARAMETER_LOCAL:
      return (is_register && is_integer(name)) ||
             REFUSE_AT(at, "__local argument %zu takes its size from an integer register", index);
    case PARAMETER_BUFFER:
      if (!name || name->kind != NAME_BUFFER) {
        return REFUSE_AT(at, "argument %zu is not a buffer name", index);
      }
      name->is_written_by_kernel |= parameter->address_qualifier != CL_KERNEL_ARG_ADDRESS_CONSTANT;
      return true;
    default:
      return REFUSE_AT(at, "no name can stand for argument %zu; use clSetKernelArg", index);
  }
}

static bool check_launch(const place *at) {
  for (size_t i = 0; i < at->step->does.detail; i++) {
    if ((!is_none(at, i) && !wants_integer(at, i, "a global offset")) ||
        !wants_integer(at, MICRO_GLOBAL + i, "a global size")) {
      return false;
    }
    bool has_local = !is_none(at, MICRO_LOCAL) || !is_none(at, MICRO_LOCAL + i);
    if (has_local && !(wants_integer(at, MICRO_LOCAL, "a local size") &&
                       wants_integer(at, MICRO_LOCAL + i, "a local size"))) {
      return false;
    }
  }
  for (size_t i = 0; i < at->step->kernel->info->parameter_count; i++) {
    if (!is_none(at, MICRO_ARGUMENTS + i) && !check_argument(at, i)) return false;
  }
  return true;
}

static bool wants_target(const place *at, size_t index) {
  if (!wants_buffer(at, index, "the target")) return false;
  operand(at, index)->is_written = true;
  return true;
}

static micro_name *first_of_group(const microprogram *self, micro_name *name) {
  for (micro_name *above; (above = microprogram_name(self, name->group)) != name; name = above) {
    name->group = above->group;
  }
  return name;
}

static bool check_swap(const place *at) {
  if (!wants_buffer(at, 0, "an operand") || !wants_buffer(at, 1, "an operand")) return false;
  micro_id group = first_of_group(at->program, operand(at, 1))->group;
  first_of_group(at->program, operand(at, 0))->group = group;
  return true;
}

static bool check_send(const place *at) {
  const micro_name *what = operand(at, 0);
  if (what && what->kind == NAME_REGISTER) {
    return (is_none(at, 1) && is_none(at, 2)) || REFUSE_AT(at, "a register is sent whole");
  }
  return wants_buffer(at, 0, "what is sent") && wants_range(at, 1);
}

static bool check_step(const place *at) {
  switch (at->step->does.kind) {
    case MICRO_COMPUTE:
      return check_compute(at);
    case MICRO_BRANCH:
      return check_branch(at);
    case MICRO_SWAP:
      return check_swap(at);
    case MICRO_LOAD:
      return wants_register(at, 0, "the value") && wants_buffer(at, 1, "the source") &&
             wants_range(at, 2);
    case MICRO_STORE:
    case MICRO_FILL:
      return wants_register(at, 0, "the value") && wants_target(at, 1) && wants_range(at, 2);
    case MICRO_COPY:
      return wants_buffer(at, 0, "the source") && wants_target(at, 1) && wants_range(at, 2);
    case MICRO_SEND:
      return check_send(at);
    case MICRO_LOAD_FILE:
      return wants_target(at, 0) && wants_range(at, 1);
    case MICRO_SAVE_FILE:
      return wants_buffer(at, 0, "the source") && wants_range(at, 1);
    default:
      return check_launch(at);
  }
}

void microprogram_check(microprogram *self) {
  for (uint32_t i = 0; i < self->step_count; i++) {
    if (!check_step(&(place){self, &self->steps[i], i + 1})) return;
  }
  /* A swap may hand any buffer of a group to any of its names. */
  for (uint32_t i = 0; i < self->name_count; i++) {
    micro_name *name = &self->names[i];
    micro_name *first = first_of_group(self, name);
    name->group = first->group;
    first->is_written |= name->is_written;
    first->is_written_by_kernel |= name->is_written_by_kernel;
  }
}
