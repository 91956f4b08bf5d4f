/* Opens a stream to an address, and exchanges the greetings with which every link starts. */
#ifndef CLPOOL_NET_CONNECT_H
#define CLPOOL_NET_CONNECT_H

#include "backend/remote/net/stream.h"
#include "clpool/handshake.pb-c.h"
#include "settings/address.h"
#include "util/problem.h"

/* The deadline covers the name's look-up. A name's addresses are tried side by side. On failure
 * *closed says whether the host is there with nothing listening. */
stream *connect_to(const address *target, int64_t deadline_ns, bool *closed, problem *why);

/* The server's reply, for the caller to free: a refusal, or one in a version that we speak. */
Clpool__GreetingReply *connect_greet(stream *link, const Clpool__Greeting *greeting,
                                     int64_t deadline_ns, problem *why);

/* This program's name as UTF-8, which protobuf's strings must be. */
const char *connect_program_name(void);

#endif
