/* Carries frames from an outbox to an inbox in random pieces, over a link that breaks at random
 * bytes. Each frame must arrive once, in order and whole. */
#include <stdlib.h>
#include <string.h>

#include "backend/remote/inbox.h"
#include "backend/remote/outbox.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "util/sizes.h"

enum { FRAMES = 3000, ROW = 1000, ROWS = 300, PITCH = 1024 };

static uint8_t source[ROWS * PITCH];
static uint8_t target[ROWS * PITCH];
static outbox out;
static inbox in;
static uint64_t received;

/* A frame's number says whether its source, and its target, has gaps. */
static host_box box_in(uint8_t *memory, bool has_gaps) {
  return (host_box){memory, has_gaps ? (box){ROW, ROWS, 1, PITCH, 0} : box_of_bytes(ROW * ROWS)};
}

static void post(void) {
  Clpool__Data data = CLPOOL__DATA__INIT;
  data.command = out.last_sequence + 1;
  data.size = below(3) == 0 ? 0 : below(below(8) == 0 ? ROW * ROWS : 300);
  data.offset = below(ROW * ROWS - data.size);
  Clpool__ToShim message = CLPOOL__TO_SHIM__INIT;
  message.kind_case = CLPOOL__TO_SHIM__KIND_DATA;
  message.data = &data;
  host_box from = box_in(source, data.command & 1);
  payload bytes = {&from, data.offset, data.size, below(2)};
  EXPECT(outbox_add(&out, &message.base, true, 0, data.size ? &bytes : NULL));
  if (below(4) == 0) EXPECT(outbox_add(&out, NULL, false, 0, NULL));
}

static void check_frame(const Clpool__Data *data) {
  static uint8_t sent[ROW * ROWS];
  static uint8_t landed[ROW * ROWS];
  EXPECT(in.header.sequence == ++received && data->command == received);
  host_box from = box_in(source, received & 1);
  host_box to = box_in(target, received & 2);
  host_box_gather(&from, data->offset, data->size, sent);
  host_box_gather(&to, data->offset, data->size, landed);
  EXPECT(memcmp(sent, landed, data->size) == 0);
  memset(target, 0, sizeof target);
}

static void take_frames(void) {
  static host_box to;
  for (inbox_state state; (state = inbox_next(&in)) != INBOX_NEEDS_BYTES;) {
    EXPECT(state != INBOX_MALFORMED);
    if (state == INBOX_NEEDS_TARGET) {
      to = box_in(target, in.header.sequence & 2);
      inbox_aim(&in, &to, in.message->data->offset);
      continue;
    }
    Clpool__ToShim *message = inbox_finish_frame(&in);
    if (in.header.sequence != 0) check_frame(message->data);
    clpool__to_shim__free_unpacked(message, NULL);
  }
}

static void carry_some(void) {
  struct iovec from[4];
  struct iovec to[2];
  if (outbox_unsent(&out, from, 4) == 0) return;
  int count = inbox_room(&in, to);
  size_t size = size_min(from[0].iov_len, 1 + below(below(2) ? 40 : 200000));
  size_t moved = 0;
  for (int i = 0; i < count; i++) {
    size_t part = size_min(size - moved, to[i].iov_len);
    memcpy(to[i].iov_base, (uint8_t *)from[0].iov_base + moved, part);
    moved += part;
  }
  EXPECT(moved > 0);
  outbox_mark_sent(&out, moved);
  inbox_mark_received(&in, moved);
  take_frames();
}

int main(void) {
  for (size_t i = 0; i < sizeof source; i++) source[i] = (uint8_t)(1 + below(255));
  while (received < FRAMES || out.unsent_bytes > 0) {
    if (out.last_sequence < FRAMES && below(5) == 0) post();
    carry_some();
    if (below(10) == 0) outbox_acknowledge(&out, received);
    if (below(40) == 0) {
      inbox_clear(&in);
      outbox_rewind(&out, received, 7);
    }
  }
  outbox_acknowledge(&out, received);
  EXPECT(out.first == NULL);
  outbox_clear(&out);
  inbox_clear(&in);
  return 0;
}
