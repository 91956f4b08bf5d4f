#include "graph/queue.h"

#include "util/refusal.h"

static list queues = LIST_OF(queues);

static void destroy(void *queue) {
  cl_command_queue self = queue;
  list_remove(&self->in_all);
  object_release(self->unreported_cause);
  object_release(self->lane);
  object_release(self->context);
  object_free(self);
}

const object_kind queue_kind = {"command queue", CL_INVALID_COMMAND_QUEUE, destroy};

cl_command_queue queue_new(cl_context context, cl_device_id device,
                           cl_command_queue_properties properties) {
  cl_command_queue self = object_new(&queue_kind, sizeof *self);
  if (!self) return NULL;
  self->context = object_retain(context);
  self->properties = properties;
  list_init(&self->unfinished);
  list_append(&queues, &self->in_all);
  self->lane = lane_new(device, (properties & CL_QUEUE_PROFILING_ENABLE) || trace_is_on());
  if (self->lane) return self;
  object_release(self);
  return NULL;
}

static command *command_at(list *node) { return LIST_ITEM(node, command, in_queue); }

static void order_out_of_order(command *added, cl_command_type type, bool has_wait_list) {
  cl_command_queue self = added->queue;
  if ((type == CL_COMMAND_BARRIER || type == CL_COMMAND_MARKER) && !has_wait_list) {
    for (list *node = self->unfinished.previous; node != &self->unfinished; node = node->previous) {
      command_add_program_edge(command_at(node), added, EDGE_ORDERS);
      if (command_at(node) == self->follows_all) break;
    }
    self->follows_all = added;
  } else if (self->barrier) {
    command_add_program_edge(self->barrier, added, EDGE_ORDERS);
  }
  if (type == CL_COMMAND_BARRIER) self->barrier = added;
}

void queue_append(command *added, cl_command_type type, const cl_event *wait_list,
                  cl_uint wait_count) {
  cl_command_queue self = added->queue;
  for (cl_uint i = 0; i < wait_count; i++) {
    command_add_program_edge(wait_list[i]->command, added, EDGE_NEEDS);
  }
  if (!queue_is_in_order(self)) {
    order_out_of_order(added, type, wait_count > 0);
  } else if (!list_is_empty(&self->unfinished)) {
    command_add_program_edge(command_at(self->unfinished.previous), added, EDGE_ORDERS);
  }
  added->position = ++self->last_position;
  list_append(&self->unfinished, &added->in_queue);
}

typedef struct {
  cl_command_queue queue;
  uint64_t position;
} finishing;

static bool has_finished(void *argument) {
  const finishing *goal = argument;
  list *unfinished = &goal->queue->unfinished;
  return list_is_empty(unfinished) || command_at(unfinished->next)->position > goal->position;
}

void queue_wait(cl_command_queue self) {
  backend_wait(has_finished, &(finishing){self, self->last_position});
}

cl_int queue_take_failure(cl_command_queue self, bool tells) {
  if (tells) fault_note_told(self->unreported_cause);
  fault_assign(&self->unreported_cause, NULL);
  cl_int failure = self->unreported_failure;
  self->unreported_failure = CL_SUCCESS;
  return failure == CL_SUCCESS ? failure
                               : REFUSE(failure, "an earlier command of the queue failed");
}

command *queues_find(cl_context context, bool (*matches)(const command *, const void *),
                     const void *argument) {
  LIST_EACH(each, &queues) {
    cl_command_queue self = LIST_ITEM(each, struct _cl_command_queue, in_all);
    if (self->context != context) continue;
    for (list *node = self->unfinished.previous; node != &self->unfinished; node = node->previous) {
      if (matches(command_at(node), argument)) return command_at(node);
    }
  }
  return NULL;
}

cl_command_queue queues_newest(cl_context context) {
  for (list *each = queues.previous; each != &queues; each = each->previous) {
    cl_command_queue self = LIST_ITEM(each, struct _cl_command_queue, in_all);
    if (self->context == context) return self;
  }
  return NULL;
}

void queue_keep_failure(cl_command_queue self, cl_int failure, fault *cause) {
  if (self->unreported_failure != CL_SUCCESS) return;
  fault_assign(&self->unreported_cause, cause);
  /* clFinish has no code for the failure of another command. */
  bool is_own = failure != CL_SUCCESS && failure != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  self->unreported_failure = is_own ? failure : CL_OUT_OF_RESOURCES;
}

void queue_note_complete(command *completed) {
  cl_command_queue self = completed->queue;
  list_remove(&completed->in_queue);
  if (self->barrier == completed) self->barrier = NULL;
  if (self->follows_all == completed) self->follows_all = NULL;
  if (!completed->is_fault) return;
  bool is_seen = completed->event && completed->event->base.program_references > 0;
  if (!is_seen || context_has_lost(self->context, self->lane->device)) {
    queue_keep_failure(self, completed->failure, completed->cause);
  }
}
