/* Who moves the sessions' bytes, and when.
 *
 * Posted frames leave when the program waits or flushes, when a batch is full, or after a
 * millisecond. A thread that waits reads the sockets itself, so its answer wakes no other thread.
 * While none waits, a background thread does. */
#ifndef CLPOOL_SESSION_PROGRESS_H
#define CLPOOL_SESSION_PROGRESS_H

#include "session/session.h"

/* Starts the background thread, once. False if it cannot be had. */
bool progress_start(void);
bool progress_has_started(void);

/* These four let go of the lock at times. */
/* Until `is_done` holds. It is asked, with the lock, after each progress_notify. */
void progress_wait(bool (*is_done)(void *), void *argument);
/* Sends what was posted, and lets the background thread take the answers. */
void progress_flush(void);
/* The same, but only if a batch for this session is full. */
void progress_flush_if_full(const session *to);
/* Flushes, and takes the answers that are already there. */
void progress_poll(void);

/* Something that a thread may be waiting for has happened. */
void progress_notify(void);

/* Tells every worker that this process will not resume its session. */
void progress_announce_exit(void);

/* In a forked child: its sessions are lost, and it has no background thread. */
void progress_forget_after_fork(void);

/* For session/ itself. */
void progress_add(session *added);
bool progress_watch(session *connected);
void progress_unwatch(session *closing);
void progress_note_unflushed(session *posted_to);
void progress_count_awaited(int change);
void progress_served(session *served, bool needs_room);

#endif
