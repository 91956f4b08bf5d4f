/* Keeps an array that a program wrapped with CL_MEM_USE_HOST_PTR in step with its memory object.
 *
 * On a CPU device the two are the same memory, and programs count on it: they change the array
 * between commands and look at it after a wait, and never map it. So the root's `host` is a twin of
 * the array, as the pool last saw it.
 *
 * - Before a command uses the object, what differs between array and twin goes to the device.
 * - What a command writes becomes a debt of its queue. The next command whose end the program can
 *   see pays the debts before it completes: it reads those bytes, and stores the ones that differ
 *   from the twin. The program's own changes to the rest of the array are left alone. */
#ifndef CLPOOL_CORE_HOST_ARRAY_H
#define CLPOOL_CORE_HOST_ARRAY_H

#include "core/command.h"

typedef struct host_array {
  cl_mem root;
  uint8_t *bytes;
  /* What commands were planned to write, and no read is yet bringing back. */
  range_set behind;
  /* The last of the reads that do, which run one at a time. NULL once it is complete. */
  command *last_read;
  /* While it has either of those, it is in a list of such arrays. */
  list in_outdated;
  /* Its debt that no command is yet bound to pay, or NULL. */
  struct debt *open_debt;
} host_array;

/* Whether programs take this context's memory for their own. */
bool host_array_is_expected(cl_context context);

/* NULL if memory ran out. */
host_array *host_array_new(cl_mem root, uint8_t *bytes);
void host_array_free(host_array *self);

/* Whether the region lies in an array just where `place` says, so that neither needs the other. */
bool host_array_holds(const region *part, const host_box *place);

/* The queue that owes bytes to a root's array, or NULL. */
cl_command_queue host_array_debtor(cl_mem root);

/* Call it for each command of a queue. One that is watched takes over the queue's debts. */
void host_array_note_enqueued(command *added, bool is_watched);

/* Takes in the program's changes to what a command is about to use. Returns whether the command
 * must wait first, and it then has the edges for that. */
bool host_array_holds_back(command *waiting);

void host_array_note_planned(const command *planned);

/* Makes a command that has ended wait for the reads that pay its debts. */
void host_array_pay_debts(command *ended);

#endif
