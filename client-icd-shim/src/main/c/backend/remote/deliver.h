/* Hands each of a worker's messages to whatever waits for it, and tells them all when none will
 * come.
 */
#ifndef CLPOOL_REMOTE_DELIVER_H
#define CLPOOL_REMOTE_DELIVER_H

#include "backend/remote/session.h"

/* For the busy thread: takes a whole frame's message. False if it makes no sense. */
bool deliver_message(session *self, Clpool__ToShim *message);

/* For the busy thread, or the one that resumes. A loss is for good, and is logged with its reason.
 */
void deliver_state(session *self, worker_state state);
void deliver_loss(session *self, const char *reason);

#endif
