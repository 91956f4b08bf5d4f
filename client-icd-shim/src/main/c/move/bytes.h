/* Copies all the bytes of a site to another, or into this process. All let go of the lock. */
#ifndef CLPOOL_MOVE_BYTES_H
#define CLPOOL_MOVE_BYTES_H

#include "residency/site.h"

/* While the program runs: copies what `to` lacks and no command is changing. Adds to `copied`. */
bool bytes_copy_ahead(site *from, site *to, size_t *copied, problem *why);

/* These two need the process paused and idle. */
bool bytes_copy_rest(site *from, site *to, size_t *copied, problem *why);
bool bytes_park(site *from, size_t *copied, problem *why);

/* Waits until no move holds on to the object, so that the program's release frees it at once. */
void bytes_await(cl_mem memory);

#endif
