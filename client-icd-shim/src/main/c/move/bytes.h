/* Copies all the bytes of a site to another, or into this process. All let go of the lock. */
#ifndef CLPOOL_MOVE_BYTES_H
#define CLPOOL_MOVE_BYTES_H

#include "residency/site.h"

/* Copies what `to` lacks and no command is changing, and adds to `copied`. Unless it `is_ahead`,
 * while the program runs, the process must be paused and idle. */
bool bytes_copy(site *from, site *to, bool is_ahead, size_t *copied, problem *why);
/* Needs the process paused and idle. */
bool bytes_park(site *from, size_t *copied, problem *why);

/* Waits until no move holds on to the object, so that the program's release frees it at once. */
void bytes_await(cl_mem memory);

#endif
