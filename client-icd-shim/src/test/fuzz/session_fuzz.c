/* A worker's bytes, to a session with a read and a write under way. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/remote/connection.h"
#include "backend/remote/order.h"
#include "backend/remote/transfer.h"
#include "fuzz.h"
#include "util/lock.h"
#include "util/log.h"

static size_t ended_count;

static void on_ended(order *sent, const outcome *how) {
  (void)sent, (void)how;
  ended_count++;
}

static bool on_piece(order *run, const micro_piece *piece) {
  (void)run, (void)piece;
  return false;
}

static void on_changed(worker *subject) { (void)subject; }

static void on_leave(worker *subject, uint64_t order, bool may_park) {
  (void)may_park;
  backend_answer_leave(subject, order, NULL);
}

static void on_settle(void) {}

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
  static const backend_listener listener = {on_ended, on_piece,  on_changed,
                                            on_leave, on_settle, NULL};
  session_listener = &listener;
  log_set_level(LOG_OFF);
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
  send_as_frames(ends[1], data, size);
  shutdown(ends[1], SHUT_WR);

  lock_acquire(NULL);
  session *fuzzed = session_new("node");
  fuzzed->stream = stream_adopt(ends[0]);
  backend_queue *queue = backend_make_queue((spot){&fuzzed->base, 0}, NULL, true);
  const box shapes[] = {box_of_bytes(100), {5, 4, 3, 7, 40}, box_of_bytes(2 << 20)};
  const placed_region anywhere = {1, (size_t[3]){0}, (size_t[3]){1, 1, 1}, 0, 0};
  order orders[3];
  host_box hosts[3];
  ended_count = 0;
  for (size_t i = 0; i < 3; i++) {
    orders[i] = (order){.queue = queue, .is_profiled = true};
    hosts[i] = (host_box){calloc(1, box_span(shapes[i])), shapes[i]};
    REQUIRE(i < 2 ? backend_read(&orders[i], anywhere, hosts[i], false)
                  : backend_write(&orders[i], anywhere, hosts[i]));
    /* Ids that the input can guess. */
    id_map_take(&fuzzed->orders, orders[i].id);
    orders[i].transfer->command = orders[i].id = i + 1;
    REQUIRE(id_map_put(&fuzzed->orders, orders[i].id, &orders[i]));
  }
  while (fuzzed->base.state == WORKER_CONNECTED) connection_serve(fuzzed, true);
  REQUIRE(fuzzed->base.state == WORKER_LOST && ended_count == 3);
  backend_free_queue(queue);
  list_remove(&fuzzed->in_all);
  free(fuzzed);
  lock_release();
  for (size_t i = 0; i < 3; i++) free(hosts[i].base);
  close(ends[1]);
  return 0;
}
