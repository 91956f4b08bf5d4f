/* A program's command queue: the order among its commands, and what its blocking calls report. */
#ifndef CLPOOL_CORE_QUEUE_H
#define CLPOOL_CORE_QUEUE_H

#include "core/command.h"

enum { QUEUE_MOST_PROPERTIES = 5 };

struct _cl_command_queue {
  object base;
  cl_context context;
  /* Where its next command goes. On a fused device that changes, among `member_lanes` by seat. */
  lane *lane;
  lane **member_lanes;
  cl_command_queue_properties properties;
  /* As given to clCreateCommandQueueWithProperties. */
  cl_queue_properties property_list[QUEUE_MOST_PROPERTIES];
  size_t property_count;
  /* Its commands that are not complete, oldest first, and the newest barrier among them. */
  list unfinished;
  command *barrier;
  uint64_t last_position;
  /* A failure that no event could show, kept for the next blocking call. */
  cl_int unreported_failure;
  /* What its commands write that no later one is yet bound to bring back to host arrays. */
  list debts;
};

extern const object_kind queue_kind;

/* Lets go of the lock, to reach the node. */
cl_int queue_create(cl_context context, seat *where, cl_command_queue_properties properties,
                    cl_command_queue *created);

/* What every clEnqueue* call has. The queue and the wait list are checked. */
typedef struct {
  cl_command_queue queue;
  cl_command_type type;
  cl_uint wait_count;
  const cl_event *wait_list;
  cl_event *event;
  bool blocks;
} enqueuing;

/* A command for `queue_submit`, or NULL after a logged refusal. */
command *queue_new_command(const enqueuing *call, work_kind work, size_t most_accesses,
                           size_t extra_bytes);

/* Takes over the command, which may be NULL. Lets go of the lock. */
cl_int queue_submit(const enqueuing *call, command *submitted);

/* Enqueues a marker that brings back to host arrays what the queue's commands wrote, if any did. */
cl_int queue_pay_debts(cl_command_queue self);

/* Lets go of the lock. */
cl_int queue_finish(cl_command_queue self);

/* Returns the unreported failure, once. */
cl_int queue_take_failure(cl_command_queue self);

/* For the scheduler. */
void queue_note_complete(cl_command_queue self, command *completed);

#endif
