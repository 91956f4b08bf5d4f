/* Keeps an array in step with its memory object: one that a program wrapped with
 * CL_MEM_USE_HOST_PTR on a CPU device, or an allocation that it may touch without a call.
 *
 * Programs take the two for the same memory: they change the array between commands and look at it
 * after a wait, and never map it. So the record's `on_host` is a twin of the array, as the pool
 * last saw it.
 *
 * - Before a command uses the object, what differs between array and twin goes to the device.
 * - What a command writes becomes a debt of its queue. The next command whose end the program can
 *   see pays the debts before it completes: it reads those bytes, and stores the ones that differ
 *   from the twin. The program's own changes to the rest of the array are left alone. */
#ifndef CLPOOL_OPS_HOST_ARRAY_H
#define CLPOOL_OPS_HOST_ARRAY_H

#include "graph/queue.h"

/* Whether programs take this context's memory for their own. */
bool host_array_is_expected(cl_context context);

/* False if memory ran out. */
bool host_array_start(cl_mem root, uint8_t *bytes);

/* NULL unless the object's root follows an array. */
uint8_t *host_array_bytes(cl_mem memory);

/* Whether the region lies in an array just where `place` says, so that neither needs the other. */
bool host_array_holds(const region *part, const host_box *place);

bool host_array_is_owed_by(cl_command_queue queue);

/* The queue that owes bytes to the object's array, or NULL. */
cl_command_queue host_array_debtor(cl_mem memory);

/* Call it for each command of a queue. One that is watched takes over the queue's debts. */
void host_array_note_enqueued(command *added, bool is_watched);

/* Takes in the program's changes to what a command is about to use. Returns whether the command
 * must wait first. `host` is the program's side of a transfer, or NULL. */
bool host_array_holds_back(command *waiting, const host_box *host);

void host_array_note_planned(const command *planned);

#endif
