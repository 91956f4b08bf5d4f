/* Who moves the sessions' bytes, and when.
 *
 * Posted frames leave when the program waits or flushes, when a batch is full, or after a
 * millisecond. A thread that waits reads the sockets itself, so its answer wakes no other thread.
 * While none waits, a background thread does. */
#ifndef CLPOOL_REMOTE_PROGRESS_H
#define CLPOOL_REMOTE_PROGRESS_H

#include <stdbool.h>

/* Starts the background thread, once. False if it cannot be had. */
bool progress_start(void);

/* Tells every worker that this process will not resume its session. */
void progress_announce_exit(void);

/* In a forked child: its sessions are lost, and it has no background thread. */
void progress_forget_after_fork(void);

#endif
