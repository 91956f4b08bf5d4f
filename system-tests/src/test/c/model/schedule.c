// Orders commands: by the queue where that is enough, else by events. Holds some back at a gate,
// which is a user event, and lets the host wait for any command that no gate holds up.
#include <stdlib.h>
#include <string.h>

#include "model/model.h"

typedef struct {
  View view;
  bool writes;
  bool gated;
  const Queue *queue;
  cl_event event;
} Access;

typedef struct {
  cl_event event;
  uint64_t operation;
  uint8_t *host;
  uint8_t *expected;
  size_t size;
} Command;

static Access accesses[2 * ROUND_COMMANDS];
static size_t access_count;
static Command commands[ROUND_COMMANDS];
static size_t command_count;
static cl_event gate;

// The specification's unit of conflict is the memory object, whatever bytes a command touches.
static bool overlap(const View *a, const View *b) {
  return b && a->memory == b->memory && a->offset < b->offset + b->size &&
         b->offset < a->offset + a->size;
}

void step_begin(Step *step, const View *source, const View *target, bool blocking) {
  Queue *queue = &world.queues[below(world.queue_count)];
  *step = (Step){.queue = queue, .source = source, .target = target, .blocking = blocking};
  step->gated = queue->gated;
  for (size_t i = 0; i < access_count; i++) {
    const Access *earlier = &accesses[i];
    if (overlap(&earlier->view, target) || (earlier->writes && overlap(&earlier->view, source))) {
      step->gated |= earlier->gated;
      if (earlier->queue != queue) CL(clFlush(earlier->queue->handle));
      if (earlier->queue != queue || !queue->in_order) {
        step->waits[step->wait_count++] = earlier->event;
      }
    }
  }
  // PoCL 7.1 finishes the whole queue in a blocking call, also one that runs out of order.
  if (blocking && (step->gated || (world.gentle && !queue->in_order))) {
    gate_open();
    step->gated = false;
  } else if (!blocking && gate && below(6) == 0) {
    step->waits[step->wait_count++] = gate;
    step->gated = true;
  }
}

static void record(const Step *step, const View *view, bool writes) {
  if (view)
    accesses[access_count++] = (Access){*view, writes, step->gated, step->queue, step->event};
}

void step_end(Step *step) {
  // A write stands in for the earlier accesses that it covers, since it follows them.
  const View *target = step->target;
  size_t kept = 0;
  for (size_t i = 0; i < access_count; i++) {
    const View *view = &accesses[i].view;
    bool covered = overlap(view, target) && target->offset <= view->offset &&
                   view->offset + view->size <= target->offset + target->size;
    if (!covered) accesses[kept++] = accesses[i];
  }
  access_count = kept;
  record(step, step->source, false);
  record(step, target, true);
  step->queue->gated = step->queue->in_order && step->gated;
  commands[command_count++] = (Command){.event = step->event, .operation = world.operation};
}

static void settle(Command *command) {
  if (command->expected) {
    check_bytes(command->host, command->expected, command->size, command->operation);
  }
  // The memory is the program's again, so nothing may depend on what it holds.
  if (command->host) explicit_bzero(command->host, command->size);
  free(command->host);
  free(command->expected);
  command->host = command->expected = NULL;
}

void step_keep(const Step *step, uint8_t *host, uint8_t *expected, size_t size) {
  Command *command = &commands[command_count - 1];
  command->host = host;
  command->expected = expected;
  command->size = size;
  if (step->blocking) settle(command);
}

void gate_close(void) {
  if (gate) return;
  cl_int status;
  gate = clCreateUserEvent(world.context, &status);
  check_status(status, "clCreateUserEvent");
}

void gate_open(void) {
  if (!gate) return;
  CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CL(clReleaseEvent(gate));
  gate = NULL;
  for (size_t i = 0; i < access_count; i++) accesses[i].gated = false;
  for (size_t i = 0; i < world.queue_count; i++) world.queues[i].gated = false;
}

// An operation makes at most two commands.
bool round_is_full(void) { return command_count + 2 > ROUND_COMMANDS; }

void round_finish(void) {
  gate_open();
  for (size_t i = 0; i < world.queue_count; i++) CL(clFlush(world.queues[i].handle));
  // Last first: a read that claims success is checked even if a command before it failed.
  while (command_count > 0) {
    Command *command = &commands[--command_count];
    CL(clWaitForEvents(1, &command->event));
    settle(command);
    CL(clReleaseEvent(command->event));
  }
  access_count = 0;
}
