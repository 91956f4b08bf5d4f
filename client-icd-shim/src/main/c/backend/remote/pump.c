/* Moves a connection's bytes; connection.c opens and replaces it. */
#include "backend/remote/connection.h"
#include "backend/remote/deliver.h"
#include "backend/remote/poller.h"
#include "backend/remote/transfer.h"
#include "util/lock.h"
#include "util/os.h"

enum {
  MOST_PARTS = 32,
  ACKNOWLEDGE_FRAMES = 256,
  ACKNOWLEDGE_BYTES = 1 << 20,
  /* After this much in one direction, the other direction and other sessions get their turn. */
  TURN_BYTES = 4 << 20,
};

static bool is_connected(const session *self) { return self->base.state == WORKER_CONNECTED; }

static bool take_frame(session *self) {
  frame_header header = self->inbox.header;
  Clpool__ToShim *message = inbox_finish_frame(&self->inbox);
  if (header.acknowledgement > self->outbox.last_sequence ||
      (header.sequence != 0 && header.sequence != self->received_sequence + 1)) {
    clpool__to_shim__free_unpacked(message, NULL);
    return false;
  }
  /* First, because a Done ends the loan of the memory that acknowledged frames point to. */
  outbox_acknowledge(&self->outbox, header.acknowledgement);
  /* Afterwards, because an acknowledgement lets the worker reuse the segment being copied from. */
  bool sensible = deliver_message(self, message);
  if (header.sequence != 0) {
    self->received_sequence = header.sequence;
    self->unacknowledged_frames++;
    self->unacknowledged_bytes += (size_t)header.message_size + header.payload_size;
  }
  return sensible;
}

static void take_frames(session *self) {
  while (is_connected(self)) {
    inbox_state state = inbox_next(&self->inbox);
    if (state == INBOX_NEEDS_BYTES) return;
    bool sensible = (state == INBOX_HAS_FRAME && take_frame(self)) ||
                    (state == INBOX_NEEDS_TARGET && transfer_aim_payload(self));
    if (!sensible) deliver_loss(self, "its worker sent a frame that makes no sense");
  }
}

static bool owes_acknowledgement(const session *self) {
  return self->must_acknowledge || self->unacknowledged_frames >= ACKNOWLEDGE_FRAMES ||
         self->unacknowledged_bytes >= ACKNOWLEDGE_BYTES;
}

void connection_acknowledge(session *self) {
  if (owes_acknowledgement(self)) session_post_unsequenced(self, NULL);
}

static size_t total_size(const struct iovec *parts, int count) {
  size_t total = 0;
  for (int i = 0; i < count; i++) total += parts[i].iov_len;
  return total;
}

/* Returns whether the connection still works. */
static bool send_some(session *self) {
  /* With nothing awaited it can wait for the next frame, or else for the timer. */
  if (self->awaited > 0) connection_acknowledge(self);
  if (owes_acknowledgement(self)) poller_set_timer();
  for (size_t total = 0; total < TURN_BYTES;) {
    /* A chunk is posted only into an empty outbox, so small frames wait for one at most. */
    if (self->outbox.unsent_bytes == 0 && !transfer_post_chunk(self)) break;
    struct iovec parts[MOST_PARTS];
    int count = outbox_unsent(&self->outbox, parts, MOST_PARTS);
    if (count == 0) break;
    self->unflushed_frames = 0;
    call *current = lock_release();
    ssize_t sent = stream_lend(self->stream, parts, count);
    lock_acquire(current);
    if (sent < 0) return false;
    /* A full socket that drains is a sign of life, and on a slow link the only one in a frame. */
    self->heard |= sent > 0 && self->watched_for_room;
    outbox_mark_sent(&self->outbox, (size_t)sent);
    total += (size_t)sent;
    if ((size_t)sent < total_size(parts, count)) break;
  }
  return true;
}

/* Returns whether the connection still works. */
static bool receive_some(session *self) {
  size_t total = 0;
  for (bool more = true; more && is_connected(self);) {
    struct iovec parts[2];
    int count = inbox_room(&self->inbox, parts);
    if (count == 0) {
      self->doom = "this process ran out of memory";
      break;
    }
    call *current = lock_release();
    ssize_t received = stream_receive(self->stream, parts, count);
    lock_acquire(current);
    if (received <= 0) return received == 0;
    self->heard = true;
    total += (size_t)received;
    more = stream_has_buffered(self->stream) ||
           ((size_t)received == total_size(parts, count) && total < TURN_BYTES);
    inbox_mark_received(&self->inbox, (size_t)received);
    take_frames(self);
    /* The worker is holding something back for it. A broken stream shows at the next receive. */
    if (more && is_connected(self) && self->must_acknowledge) send_some(self);
  }
  return true;
}

/* Returns whether the connection still works. */
static bool exchange(session *self, bool receives) {
  if (receives && !receive_some(self)) return false;
  if (!is_connected(self) || send_some(self)) return true;
  /* What the worker said before it closed may tell why. */
  receive_some(self);
  return false;
}

bool connection_serve(session *self, bool receives) {
  if (self->busy) return false;
  if (!is_connected(self)) return true;
  self->busy = true;
  bool works = exchange(self, receives);
  /* Mail that came meanwhile makes no socket readable, and its finder may have left it to us. */
  while (works && is_connected(self) && !self->doom && stream_has_buffered(self->stream)) {
    works = exchange(self, true);
  }
  if (self->doom) deliver_loss(self, self->doom);
  if (!works && is_connected(self)) connection_replace(self, os_now_ns());
  /* On a link so slow that it seems silent, every byte must be heard. */
  if (is_connected(self)) stream_expect(self->stream, self->pinged ? 0 : self->inbox.payload_left);
  self->busy = false;
  list_remove(&self->in_unflushed);
  bool needs_room = self->outbox.unsent_bytes > 0 || !list_is_empty(&self->granted);
  if (is_connected(self) && needs_room != self->watched_for_room) {
    self->watched_for_room = needs_room;
    poller_watch(EPOLL_CTL_MOD, stream_socket(self->stream), EPOLLIN | (needs_room ? EPOLLOUT : 0),
                 self);
  }
  poller_wake_followers();
  return true;
}
