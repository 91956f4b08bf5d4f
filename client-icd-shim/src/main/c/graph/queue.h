/* A program's command queue: the order among its commands, and what its blocking calls report. */
#ifndef CLPOOL_GRAPH_QUEUE_H
#define CLPOOL_GRAPH_QUEUE_H

#include "graph/event.h"

enum { QUEUE_MOST_PROPERTIES = 5 };

/* Takes over a queue's commands in place of the scheduler, and gives the call's status. */
typedef struct recorder {
  cl_int (*take)(struct recorder *self, command *taken);
} recorder;

struct _cl_command_queue {
  object base;
  cl_context context;
  list in_all;
  /* Where its next command goes. Another lane may take its place. */
  lane *lane;
  cl_command_queue_properties properties;
  /* As given to clCreateCommandQueueWithProperties. */
  cl_queue_properties property_list[QUEUE_MOST_PROPERTIES];
  size_t property_count;
  /* Its commands that are not complete, oldest first. If it is out of order: the newest barrier
   * among them, and the newest that comes after all earlier ones. */
  list unfinished;
  command *barrier;
  command *follows_all;
  uint64_t last_position;
  /* A failure that no event could show, kept for the next blocking call. */
  cl_int unreported_failure;
  fault *unreported_cause;
  /* Set in the queue by which a command buffer has its commands checked and made. */
  recorder *recorder;
};

extern const object_kind queue_kind;

/* Unpublished. NULL if memory ran out. */
cl_command_queue queue_new(cl_context context, cl_device_id device,
                           cl_command_queue_properties properties);

/* The handle that it was made for. */
static inline cl_device_id queue_device(cl_command_queue self) {
  return self->lane->part ? self->lane->part : self->lane->device->shown;
}

static inline bool queue_is_in_order(cl_command_queue self) {
  return !(self->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

/* Makes a command of the queue its last, after the wait list. */
void queue_append(command *added, cl_command_type type, const cl_event *wait_list,
                  cl_uint wait_count);

/* Until the commands that it has now are complete. Lets go of the lock. */
void queue_wait(cl_command_queue self);

/* Returns the unreported failure, once. A program may just repeat a transfer that returns it, so
 * only a call that does nothing but wait `tells` the program of it. */
cl_int queue_take_failure(cl_command_queue self, bool tells);

/* An unfinished command of the context's queues that matches, or NULL. Newer ones come first. */
command *queues_find(cl_context context, bool (*matches)(const command *, const void *),
                     const void *argument);

/* The one that the context got last, or NULL. */
cl_command_queue queues_newest(cl_context context);

/* These are for the scheduler. A failure is kept for the next wait, unless an earlier one is. */
void queue_keep_failure(cl_command_queue self, cl_int failure, fault *cause);
void queue_note_complete(command *completed);

#endif
