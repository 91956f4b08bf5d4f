/* Lets a wait bring back the small results that the program read after the same kernel before, so
 * that reading them costs no further round trip. The wait itself is not for them. */
#ifndef CLPOOL_OPS_FORESIGHT_H
#define CLPOOL_OPS_FORESIGHT_H

#include "graph/queue.h"

/* The program is about to wait for all that the queue has. */
void foresight_before_wait(cl_command_queue queue);

/* The program asks for these bytes. */
void foresight_note_read(const region *part);

#endif
