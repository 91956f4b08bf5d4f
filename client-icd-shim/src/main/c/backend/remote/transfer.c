#include "backend/remote/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "backend/remote/segment.h"
#include "util/lock.h"
#include "util/range_set.h"
#include "util/sizes.h"

/* Past this many open reads, assuming an overlap is cheaper than looking for one. */
enum { MOST_READS_SEARCHED = 64 };

enum { STREAMING_FROM = 4 << 20 };

typedef struct {
  list in_transfer;
  size_t end;
} open_grant;

/* Open transfers that are large, and whose bytes cross a socket. */
static size_t streaming_count;

bool transfer_any_is_streaming(void) { return streaming_count > 0; }

transfer *transfer_open(session *owner, host_box host, bool is_read) {
  transfer *self = malloc(sizeof *self);
  if (!self) return NULL;
  *self = (transfer){.owner = owner, .host = host, .is_read = is_read};
  self->is_streaming = box_packed_size(host.shape) >= STREAMING_FROM && !owner->base.shares_memory;
  streaming_count += self->is_streaming;
  list_init(&self->grants);
  list_init(&self->in_session);
  if (is_read) list_append(&owner->reads, &self->in_session);
  return self;
}

bool transfer_close(transfer *self) {
  streaming_count -= self->is_streaming;
  list_remove(&self->in_session);
  for (list *node; (node = list_pop(&self->grants));)
    free(LIST_ITEM(node, open_grant, in_transfer));
  bool is_whole = self->moved == box_packed_size(self->host.shape);
  free(self);
  return is_whole;
}

static transfer *find(const session *owner, uint64_t command) {
  const order *sent = id_map_get(&owner->orders, command);
  return sent ? sent->transfer : NULL;
}

bool transfer_is_lent(const transfer *self) {
  return self->lent_sequence > self->owner->outbox.acknowledged;
}

static range addresses_of(const host_box *host) {
  return (range){(uintptr_t)host->base, (uintptr_t)host->base + box_span(host->shape)};
}

bool backend_may_land_in(const worker *from, const host_box *host) {
  size_t searched = 0;
  LIST_EACH(node, &session_of(from)->reads) {
    const transfer *read = LIST_ITEM(node, transfer, in_session);
    if (++searched > MOST_READS_SEARCHED) return true;
    if (ranges_overlap(addresses_of(&read->host), addresses_of(host))) return true;
  }
  return false;
}

static bool fill_segment(session *owner, transfer *self, const Clpool__Grant *grant) {
  uint8_t *shared = segment_bytes(owner, grant->segment, grant->segment_offset, grant->size);
  if (!shared || self->moved != grant->offset) return false;
  call *current = lock_release();
  host_box_gather(&self->host, grant->offset, grant->size, shared);
  lock_acquire(current);
  self->moved += grant->size;
  Clpool__Data data = CLPOOL__DATA__INIT;
  data.command = grant->command;
  data.offset = grant->offset;
  data.size = grant->size;
  data.segment = grant->segment;
  data.segment_offset = grant->segment_offset;
  session_post(owner, TO_WORKER(DATA, data, &data), NULL);
  return true;
}

bool transfer_take_grant(session *owner, const Clpool__Grant *grant) {
  transfer *self = find(owner, grant->command);
  if (!self || self->is_read || grant->offset != self->granted || grant->size == 0 ||
      !size_fits(grant->offset, grant->size, box_packed_size(self->host.shape))) {
    return false;
  }
  self->granted += grant->size;
  if (grant->segment != 0) return fill_segment(owner, self, grant);
  open_grant *open = malloc(sizeof *open);
  if (!open) return false;
  open->end = self->granted;
  list_append(&self->grants, &open->in_transfer);
  if (list_is_empty(&self->in_session)) list_append(&owner->granted, &self->in_session);
  return true;
}

bool transfer_post_chunk(session *owner) {
  list *turn = list_pop(&owner->granted);
  if (!turn) return false;
  transfer *self = LIST_ITEM(turn, transfer, in_session);
  size_t end = LIST_ITEM(self->grants.next, open_grant, in_transfer)->end;
  Clpool__Data data = CLPOOL__DATA__INIT;
  data.command = self->command;
  data.offset = self->moved;
  data.size = size_min(end - self->moved, FRAME_MAX_PAYLOAD);
  session_post(owner, TO_WORKER(DATA, data, &data),
               &(payload){&self->host, data.offset, data.size, .lent = true});
  self->lent_sequence = owner->outbox.last_sequence;
  self->moved += data.size;
  if (self->moved == end) free(LIST_ITEM(list_pop(&self->grants), open_grant, in_transfer));
  if (!list_is_empty(&self->grants)) list_append(&owner->granted, turn);
  return true;
}

/* The read that this is the next part of, or NULL. */
static transfer *read_for(const session *owner, const Clpool__Data *data) {
  transfer *self = find(owner, data->command);
  bool follows = self && self->is_read && data->offset == self->moved &&
                 size_fits(data->offset, data->size, box_packed_size(self->host.shape));
  return follows ? self : NULL;
}

bool transfer_aim_payload(session *owner) {
  const Clpool__ToShim *message = owner->inbox.message;
  if (message->kind_case != CLPOOL__TO_SHIM__KIND_DATA) return false;
  const transfer *self = read_for(owner, message->data);
  if (!self || message->data->size != owner->inbox.header.payload_size) return false;
  inbox_aim(&owner->inbox, self->copy.base ? &self->copy : &self->host, message->data->offset);
  return true;
}

bool transfer_take_data(session *owner, const Clpool__Data *data, size_t payload_size) {
  transfer *self = read_for(owner, data);
  if (!self) return false;
  uint8_t *copy = self->copy.base ? self->copy.base + data->offset : NULL;
  if (payload_size == 0) {
    const uint8_t *shared = segment_bytes(owner, data->segment, data->segment_offset, data->size);
    if (!shared) return false;
    call *current = lock_release();
    if (copy) memcpy(copy, shared, data->size);
    host_box_scatter(&self->host, data->offset, data->size, shared);
    lock_acquire(current);
  } else if (copy) {
    host_box_scatter(&self->host, data->offset, data->size, copy);
  }
  self->moved += data->size;
  if (data->acknowledge) owner->must_acknowledge = true;
  return true;
}
