/* A worker's queues, and the orders that were sent to them and have not ended. */
#ifndef CLPOOL_REMOTE_ORDER_H
#define CLPOOL_REMOTE_ORDER_H

#include "backend/remote/session.h"

/* session.proto's limits. */
enum { QUEUE_MOST_COMMANDS = 4096, QUEUE_MOST_INLINE_BYTES = 4 << 20 };

struct backend_queue {
  session *session;
  uint64_t id;
  list in_session;
  list sent;
  size_t sent_count;
  size_t inline_bytes;
};

/* Fills in what all commands have, and notes the order as sent. False if memory ran out. */
bool order_begin(order *self, Clpool__Command *message);

/* For the busy thread. False if the message makes no sense. */
bool order_take_done(session *from, const Clpool__Done *done);
bool order_take_piece(session *from, const Clpool__MicroPiece *piece);

/* Ends all of a lost session's. */
void order_lose_all(session *from);

#endif
