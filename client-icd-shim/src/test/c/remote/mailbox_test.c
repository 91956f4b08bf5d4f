#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/remote/net/stream.h"
#include "support/expect.h"
#include "support/mock_server.h"
#include "util/os.h"

enum { TOTAL = 24 << 20, LARGEST_PIECE = 2 * SLOT_SIZE };

/* The test plays the worker at `far` and `box`. */
static stream *near;
static int far;
static mailbox *box;

static void connect_with(int seals) {
  int ends[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  near = stream_adopt(ends[0]);
  far = ends[1];
  int memory = memfd_create("mailbox", MFD_ALLOW_SEALING);
  EXPECT(ftruncate(memory, sizeof *box) == 0 && fcntl(memory, F_ADD_SEALS, seals) == 0);
  box = mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);

  char byte = 0;
  struct iovec part = {&byte, 1};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = {0};
  struct msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &memory, sizeof memory);
  EXPECT(sendmsg(far, &message, 0) == 1 && stream_receive(near, &part, 1) == 1);
  stream_count_from_here(near);
  stream_attach_mailbox(near);
}

static uint8_t byte_at(size_t position) { return (uint8_t)(position * 2654435761U >> 13); }

static size_t piece_size(unsigned *seed, size_t left) {
  size_t size = 1 + (size_t)rand_r(seed) % ((size_t)LARGEST_PIECE >> rand_r(seed) % 12);
  return size < left ? size : left;
}

/* Answers each piece with its own bytes, through the slot where it can. */
static void *echo(void *counts) {
  size_t *mailed = counts;
  unsigned seed = 2;
  uint8_t bytes[LARGEST_PIECE];
  uint64_t socket_in = 0, socket_out = 0;
  for (size_t done = 0, taken = 0; done < TOTAL;) {
    slot_open(&box->to_worker, socket_in);
    for (int i = rand_r(&seed) % 20; i > 0 && slot_tag(&box->to_worker) == SLOT_OPEN; i--) {
      sched_yield();
    }
    struct iovec part = {bytes, piece_size(&seed, TOTAL)};
    ssize_t size = slot_take(&box->to_worker, &taken, &part, 1);
    mailed[0] += size > 0;
    if (size == 0) socket_in += (uint64_t)(size = read(far, bytes, part.iov_len));
    EXPECT(size > 0);
    part.iov_len = (size_t)size;
    if (slot_fill(&box->to_shim, socket_out, &part, 1) > 0) {
      mailed[1]++;
    } else {
      EXPECT(write(far, bytes, part.iov_len) == size);
      socket_out += (uint64_t)size;
    }
    done += (size_t)size;
  }
  return NULL;
}

/* Both ends sleep whenever the rules allow it, so mail that nobody is told of hangs the test. */
static void keeps_the_order_of_slot_and_socket(void) {
  connect_with(F_SEAL_SHRINK);
  size_t mailed[2] = {0};
  pthread_t worker;
  EXPECT(pthread_create(&worker, NULL, echo, mailed) == 0);
  unsigned seed = 1;
  uint8_t bytes[LARGEST_PIECE];
  for (size_t sent = 0, received = 0; received < TOTAL;) {
    if (sent < TOTAL && (sent == received || (sent - received < SLOT_SIZE && rand_r(&seed) % 2))) {
      size_t size = piece_size(&seed, TOTAL - sent);
      for (size_t i = 0; i < size; i++) bytes[i] = byte_at(sent + i);
      struct iovec parts[] = {{bytes, size / 3}, {bytes + size / 3, size - size / 3}};
      ssize_t moved = stream_send(near, parts, 2);
      EXPECT(moved >= 0);
      sent += (size_t)moved;
      continue;
    }
    mail_slot *slot = stream_open_slot(near);
    for (int i = rand_r(&seed) % 20; i > 0 && slot_tag(slot) == SLOT_OPEN; i--) sched_yield();
    if (!slot_close(slot)) EXPECT(os_wait_for(stream_fd(near), POLLIN, patiently()));
    ssize_t size = stream_receive(near, &(struct iovec){bytes, piece_size(&seed, TOTAL)}, 1);
    EXPECT(size > 0);
    for (ssize_t i = 0; i < size; i++) EXPECT(bytes[i] == byte_at(received++));
  }
  pthread_join(worker, NULL);
  EXPECT(mailed[0] > 0 && mailed[1] > 0);
}

static void mail_never_passes_bytes_on_the_socket(void) {
  connect_with(F_SEAL_SHRINK);
  struct iovec part = {"x", 1};
  EXPECT(stream_send(near, &part, 1) == 1);
  slot_open(&box->to_worker, 0);
  EXPECT(stream_send(near, &part, 1) == 1 && !slot_close(&box->to_worker));
  slot_open(&box->to_worker, 2);
  EXPECT(stream_send(near, &part, 1) == 1 && slot_close(&box->to_worker));
}

static void refuses_a_size_that_no_slot_has(void) {
  connect_with(F_SEAL_SHRINK);
  uint8_t byte = 0;
  const uint64_t sizes[] = {0, SLOT_CAPACITY + 1, UINT64_MAX};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    stream_open_slot(near)->state = slot_state(SLOT_FULL, sizes[i]);
    EXPECT(stream_receive(near, &(struct iovec){&byte, 1}, 1) == -1);
    EXPECT_CONTAINS(stream_problem(near), "makes no sense");
  }
}

static void refuses_a_second_filling_of_one_opening(void) {
  connect_with(F_SEAL_SHRINK);
  uint8_t byte = 0;
  stream_open_slot(near)->state = slot_state(SLOT_FULL, 1);
  EXPECT(stream_receive(near, &(struct iovec){&byte, 1}, 1) == 1);
  box->to_shim.state = slot_state(SLOT_FULL, 1);
  EXPECT(stream_receive(near, &(struct iovec){&byte, 1}, 1) == -1);
}

static void does_without_memory_that_could_shrink(void) {
  connect_with(0);
  slot_open(&box->to_worker, 0);
  char byte = 'x';
  EXPECT(!stream_open_slot(near) && stream_send(near, &(struct iovec){&byte, 1}, 1) == 1);
  EXPECT(recv(far, &byte, 1, MSG_DONTWAIT) == 1);
}

static bool is_mapped(mail_slot *slot) { return msync(slot, 1, MS_ASYNC) == 0; }

static void is_unmapped_once_it_is_neither_open_nor_polled(void) {
  for (int closes_first = 0; closes_first < 2; closes_first++) {
    connect_with(F_SEAL_SHRINK);
    mail_slot *slot = stream_open_slot(near);
    (closes_first ? stream_close : stream_end_poll)(near);
    EXPECT(is_mapped(slot));
    (closes_first ? stream_end_poll : stream_close)(near);
    EXPECT(!is_mapped(slot));
  }
}

int main(void) {
  RUN_ISOLATED(keeps_the_order_of_slot_and_socket);
  RUN_ISOLATED(mail_never_passes_bytes_on_the_socket);
  RUN_ISOLATED(refuses_a_size_that_no_slot_has);
  RUN_ISOLATED(refuses_a_second_filling_of_one_opening);
  RUN_ISOLATED(does_without_memory_that_could_shrink);
  RUN_ISOLATED(is_unmapped_once_it_is_neither_open_nor_polled);
}
