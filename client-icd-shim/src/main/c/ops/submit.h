/* How a command of any kind enters a program's queue, and is planned. */
#ifndef CLPOOL_OPS_SUBMIT_H
#define CLPOOL_OPS_SUBMIT_H

#include "graph/queue.h"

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

/* The two halves of planning. The first tells whether the command cannot be planned yet; it then
 * has the edges to wait for, or has failed. `host` is the program's side of a transfer, or NULL. */
bool plan_is_held_back(command *waiting, const host_box *host);
void plan_now(command *planned);

/* Both, for a command that has no such side. */
void plan_usually(command *self);

/* Does nothing but make its device have these bytes, if it is given accesses. */
command *marker_new(cl_context context, lane *on, size_t most_accesses);
bool marker_send(command *self);

#endif
