/* How a command of any kind enters a program's queue. */
#ifndef CLPOOL_OPS_SUBMIT_H
#define CLPOOL_OPS_SUBMIT_H

#include "graph/queue.h"
#include "ops/planning.h"

/* What every clEnqueue* call has. The queue and the wait list are checked. */
typedef struct {
  cl_command_queue queue;
  cl_command_type type;
  cl_uint wait_count;
  const cl_event *wait_list;
  cl_event *event;
  bool blocks;
} enqueuing;

/* Takes over the command, which is NULL if memory ran out. Lets go of the lock. */
cl_int submit(const enqueuing *call, command *submitted);

/* Enqueues a marker that brings back to host arrays what the queue's commands wrote, if any did. */
cl_int submit_debts(cl_command_queue queue);

/* clFinish. Lets go of the lock. */
cl_int submit_finish(cl_command_queue queue);

#endif
