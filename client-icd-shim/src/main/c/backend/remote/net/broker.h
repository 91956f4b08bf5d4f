/* Asks one of several brokers for a lease. */
#ifndef CLPOOL_NET_BROKER_H
#define CLPOOL_NET_BROKER_H

#include "backend/remote/net/stream.h"
#include "clpool/control.pb-c.h"
#include "settings/settings.h"

typedef enum {
  BROKER_ANSWERED,
  /* None answered, or none can serve now: another try may work. */
  BROKER_UNAVAILABLE,
  /* The job that the request names is not known. */
  BROKER_JOB_UNKNOWN,
  BROKER_REFUSED,
} broker_outcome;

#define TO_BROKER(KIND, field, content)                                                        \
  {                                                                                            \
    PROTOBUF_C_MESSAGE_INIT(&clpool__to_broker__descriptor), CLPOOL__TO_BROKER__KIND_##KIND, { \
      .field = (content)                                                                       \
    }                                                                                          \
  }

/* Both are the caller's. The job lasts while the link is open. */
typedef struct {
  stream *link;
  Clpool__Lease *lease;
} broker_grant;

/* Greets all the brokers side by side, and asks them in the order in which they answer,
 * until one can serve. A broker is given up if it has not greeted us within 2 s, or
 * then takes 10 s over a step. It may hold its answer to the request for `patience_ns` more. */
broker_outcome broker_ask(const settings *config, const token *credential,
                          const Clpool__ToBroker *request, int64_t patience_ns, broker_grant *grant,
                          problem *why);

#endif
