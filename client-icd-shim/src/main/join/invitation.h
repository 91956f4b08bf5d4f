/* The guest's side of join.proto. */
#ifndef CLPOOL_JOIN_INVITATION_H
#define CLPOOL_JOIN_INVITATION_H

#include "backend/remote/net/stream.h"
#include "clpool/join.pb-c.h"
#include "settings/token.h"

/* Logs in with the invitation. Each of the `ways` is a value for CLPOOL_BROKER; *chosen is the
 * first that reaches the pool. NULL if none does, or the pool refuses. */
stream *invitation_present(const token *invitation, char *const *ways, const char **chosen,
                           problem *why);

/* A reply that has `accepted`, for the caller to free, or NULL. */
Clpool__JoinReply *invitation_accept(stream *link, problem *why);

/* Uses the invitation up, and makes the accepted token last. */
bool invitation_finish(stream *link, problem *why);

#endif
