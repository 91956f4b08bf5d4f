/* A worker's bytes, to a session with a read and a write under way. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "session/connection.h"
#include "session/lock.h"
#include "session/transfer.h"
#include "util/log.h"

static transfer transfers[3];

static bool on_done(session *from, const Clpool__Done *done) {
  if (done->command < 1 || done->command > 3) return true;
  if (transfer_is_lent(from, &transfers[done->command - 1])) return false;
  transfer_close(from, &transfers[done->command - 1]);
  return true;
}

static void on_lost(session *from) {
  for (size_t i = 0; i < 3; i++) transfer_close(from, &transfers[i]);
}

static void ignore(void *value) { (void)value; }

/* Random headers never parse, so each is made from two bytes: the sizes of message and payload. */
static void send_as_frames(int fd, const uint8_t *data, size_t size) {
  for (uint64_t sequence = 1; size >= 2 && size - 2 >= (size_t)data[0] + data[1]; sequence++) {
    size_t length = (size_t)data[0] + data[1];
    uint8_t frame[FRAME_HEADER_SIZE + 512];
    frame_header_encode(&(frame_header){data[0], data[1], sequence, 0}, frame);
    memcpy(frame + FRAME_HEADER_SIZE, data + 2, length);
    send(fd, frame, FRAME_HEADER_SIZE + length, MSG_DONTWAIT);
    data += 2 + length;
    size -= 2 + length;
  }
  send(fd, data, size, MSG_DONTWAIT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const session_listener listener = {on_done, on_lost, NULL};
  static Clpool__LeasedNode node = CLPOOL__LEASED_NODE__INIT;
  log_set_level(LOG_OFF);
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
  send_as_frames(ends[1], data, size);
  shutdown(ends[1], SHUT_WR);

  session fuzzed = {.node = &node, .listener = &listener, .stream = stream_adopt(ends[0])};
  list_init(&fuzzed.in_unflushed);
  list_init(&fuzzed.granted);
  list_init(&fuzzed.reads);
  lock_acquire(NULL);
  const box shapes[] = {box_of_bytes(100), {5, 4, 3, 7, 40}, box_of_bytes(100)};
  for (size_t i = 0; i < 3; i++) {
    transfers[i] = (transfer){.host = {calloc(1, box_span(shapes[i])), shapes[i]}};
    REQUIRE(transfer_open(&fuzzed, &transfers[i], i + 1, i < 2));
  }
  while (fuzzed.state == SESSION_CONNECTED) connection_serve(&fuzzed, true);
  REQUIRE(fuzzed.state == SESSION_LOST && fuzzed.transfers.count == 0);
  id_map_drain(&fuzzed.transfers, ignore);
  lock_release();
  for (size_t i = 0; i < 3; i++) free(transfers[i].host.base);
  close(ends[1]);
  return 0;
}
