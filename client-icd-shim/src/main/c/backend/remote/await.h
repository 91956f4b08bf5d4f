/* How the leading thread waits for news of any session. Waking a sleeping thread costs as much as a
 * short command, so it polls first. */
#ifndef CLPOOL_REMOTE_AWAIT_H
#define CLPOOL_REMOTE_AWAIT_H

#include <sys/epoll.h>

#include "backend/remote/session.h"
#include "util/list.h"

enum { MOST_EVENTS = 32 };

/* CLPOOL_SPIN, or its default. */
int64_t await_spin_ns(void);

/* The one session that news can be expected of, if it is still time to poll and its socket is the
 * place. Reading that at once spares a system call. NULL otherwise, and while a payload gathers. */
session *await_sole(const list *sessions, int64_t spin_until_ns);

/* Lets go of the lock, and of the core, between two polls. */
void await_yield(void);

/* Waits, without the lock, for events of an epoll set whose tags are sessions. A session that has
 * mail counts as readable. Returns the number of events, which may be zero, or -1 if the set is
 * gone. */
int await_events(descriptor *set, const list *sessions, int64_t spin_until_ns,
                 struct epoll_event events[MOST_EVENTS]);

#endif
