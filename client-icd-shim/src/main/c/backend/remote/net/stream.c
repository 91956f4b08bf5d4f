#include "backend/remote/net/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/remote/net/faulting.h"
#include "util/os.h"
#include "wire/lend.h"

/* A worker that has just answered opens its slot within this time. */
#define SLOT_PATIENCE_NS (10 * NS_PER_US)

enum {
  MAX_HELD_DESCRIPTORS = 1024,
  MAX_DESCRIPTORS_AT_ONCE = 16,
  KEEPALIVE_IDLE_S = 4,
  KEEPALIVE_INTERVAL_S = 2,
  KEEPALIVE_PROBES = 3,
  DEAD_AFTER_MS = 1000 * (KEEPALIVE_IDLE_S + KEEPALIVE_PROBES * KEEPALIVE_INTERVAL_S),
  /* The most that a small frame finds waiting before it in the kernel. */
  MAX_UNSENT_BYTES = 2 << 20,
  /* What gathers of a payload before it wakes the reader; each packet's wake-up costs more than its
   * copy. With a higher mark, the reader starts too late to copy while the rest is sent. */
  WAKE_MARK_LEAST = 64 << 10,
  WAKE_MARK_MOST = 256 << 10,
};

struct stream {
  descriptor socket;
  bool is_unix;
  bool is_local;
  bool has_lent;
  int wake_mark;
  tls *tls;
  /* A handshake that has got no further than its hello. */
  tls *begun;
  mailbox *mailbox;
  /* A closed stream is freed only once nobody polls its mailbox. */
  bool is_polled;
  bool is_closed;
  /* One opening admits one filling, so that no worker can keep a thread reading. */
  bool expects_mail;
  size_t mail_taken;
  int64_t last_mail_ns;
  uint64_t socket_bytes_sent;
  uint64_t socket_bytes_received;
  /* Received descriptors, oldest first. */
  size_t descriptor_count;
  int descriptors[MAX_HELD_DESCRIPTORS];
  problem failure;
};

static bool is_loopback(const struct sockaddr_storage *peer) {
  if (peer->ss_family == AF_INET) {
    return ntohl(((const struct sockaddr_in *)peer)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  }
  const struct in6_addr *ip = &((const struct sockaddr_in6 *)peer)->sin6_addr;
  return peer->ss_family == AF_INET6 &&
         (IN6_IS_ADDR_LOOPBACK(ip) ||
          (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET));
}

/* A kernel that lacks an option still carries the stream. */
static void tune_tcp(int fd) {
  static const struct {
    int level;
    int name;
    int value;
  } OPTIONS[] = {
      {IPPROTO_TCP, TCP_NODELAY, 1},
      {IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES},
      {SOL_SOCKET, SO_KEEPALIVE, 1},
      {IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S},
      {IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S},
      {IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES},
      {IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_AFTER_MS},
  };
  for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
    (void)setsockopt(fd, OPTIONS[i].level, OPTIONS[i].name, &OPTIONS[i].value, sizeof(int));
  }
}

stream *stream_adopt(int fd) {
  stream *self = calloc(1, sizeof *self);
  if (!self) {
    close(fd);
    return NULL;
  }
  struct sockaddr_storage peer = {0};
  socklen_t size = sizeof peer;
  (void)getpeername(fd, (struct sockaddr *)&peer, &size);
  descriptor_keep(&self->socket, fd);
  self->is_unix = peer.ss_family == AF_UNIX;
  self->is_local = self->is_unix || is_loopback(&peer);
  if (!self->is_unix) tune_tcp(fd);
  return self;
}

ProtobufCBinaryData stream_tls_hello(stream *self) {
  blob hello = {0};
  self->begun = tls_begin(&self->socket, &hello);
  return (ProtobufCBinaryData){hello.len, hello.data};
}

tls_outcome stream_start_tls(stream *self, tls_pin pin, const uint8_t *fingerprint,
                             int64_t deadline_ns) {
  self->tls = self->begun;
  self->begun = NULL;
  return tls_connect(&self->socket, pin, fingerprint, deadline_ns, &self->tls, &self->failure);
}

const char *stream_problem(const stream *self) { return self->failure.text; }

bool stream_is_local(const stream *self) { return self->is_local; }

bool stream_has_buffered(const stream *self) {
  if (self->mailbox) return slot_tag(&self->mailbox->to_shim) == SLOT_FULL;
  return self->tls && tls_has_buffered(self->tls);
}

descriptor *stream_socket(stream *self) { return &self->socket; }

int stream_fd(stream *self) { return descriptor_number(&self->socket); }

uint16_t stream_local_port(stream *self) {
  /* The port lies at the same place in an IPv4 address. */
  struct sockaddr_in6 local = {0};
  socklen_t size = sizeof local;
  if (self->is_unix || getsockname(stream_fd(self), (struct sockaddr *)&local, &size) != 0)
    return 0;
  return ntohs(local.sin6_port);
}

/* Under TLS the socket is only a tunnel, and carries no descriptors. */
bool stream_is_unix(const stream *self) { return self->is_unix && !self->tls; }

static ssize_t fail(stream *self, const char *reason) {
  problem_set(&self->failure, "%s", reason);
  return -1;
}

/* After a system call on the socket has failed. */
static ssize_t fail_unless_delayed(stream *self) {
  return descriptor_is_only_delayed(&self->socket) ? 0 : fail(self, strerror(errno));
}

static struct msghdr message_of(const struct iovec *parts, int count) {
  return (struct msghdr){.msg_iov = (struct iovec *)parts,
                         .msg_iovlen = (size_t)(count < IOV_MAX ? count : IOV_MAX)};
}

static size_t send_mail(stream *self, const struct iovec *parts, int count) {
  mail_slot *slot = &self->mailbox->to_worker;
  while (slot_tag(slot) == SLOT_CLOSED && os_now_ns() - self->last_mail_ns < SLOT_PATIENCE_NS) {
  }
  return slot_fill(slot, self->socket_bytes_sent, parts, count);
}

static ssize_t send_parts(stream *self, const struct iovec *parts, int count, int flags) {
  if (self->tls) return tls_send(self->tls, parts, count, &self->failure);
  size_t mailed = self->mailbox ? send_mail(self, parts, count) : 0;
  if (mailed > 0) return (ssize_t)mailed;
  struct msghdr message = message_of(parts, count);
  flags |= MSG_NOSIGNAL | MSG_DONTWAIT;
  ssize_t sent = faulting_send(stream_fd(self), &message, flags);
  if (sent < 0) return fail_unless_delayed(self);
  self->socket_bytes_sent += (uint64_t)sent;
  return sent;
}

ssize_t stream_send(stream *self, const struct iovec *parts, int count) {
  return send_parts(self, parts, count, 0);
}

/* As lend_to_socket, with the pipe out of the program's way. */
static int lend_through_pipe(stream *self, struct iovec *rest) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return 0;
  for (int i = 0; i < 2; i++) ends[i] = descriptor_lift(ends[i]);
  int error = 0;
  if (fcntl(ends[1], F_SETPIPE_SZ, LEND_PIPE_SIZE) >= 0) {
    error = lend_through(ends, stream_fd(self), rest);
  }
  for (int i = 0; i < 2; i++) descriptor_discard(ends[i]);
  return error == EBADF ? 0 : error;
}

static ssize_t lend_part(stream *self, struct iovec part) {
  struct iovec rest = part;
  sigpipe_hold hold;
  os_hold_sigpipe(&hold);
  int error = lend_through_pipe(self, &rest);
  os_release_sigpipe(&hold, error);
  self->has_lent = true;
  if (error != 0 && error != EAGAIN) return fail(self, strerror(error));
  ssize_t copied = error == 0 && rest.iov_len > 0 ? stream_send(self, &rest, 1) : 0;
  return copied < 0 ? -1 : (ssize_t)(part.iov_len - rest.iov_len) + copied;
}

ssize_t stream_lend(stream *self, const struct iovec *parts, int count) {
  if (self->tls || self->is_unix) return stream_send(self, parts, count);
  ssize_t total = 0;
  for (int first = 0, end = 1; first < count; first = end++) {
    size_t size = parts[first].iov_len;
    bool lends = size >= LEND_FROM;
    while (!lends && end < count && parts[end].iov_len < LEND_FROM) size += parts[end++].iov_len;
    /* A header goes in one packet with the start of its payload. */
    int flags = end < count ? MSG_MORE : 0;
    ssize_t sent =
        lends ? lend_part(self, parts[first]) : send_parts(self, parts + first, end - first, flags);
    if (sent < 0) return -1;
    total += sent;
    if ((size_t)sent < size) break;
  }
  return total;
}

static bool hold_descriptor(stream *self, int received) {
  int fd = descriptor_lift(received);
  if (fd < 0) return false;
  if (self->descriptor_count == MAX_HELD_DESCRIPTORS) {
    close(fd);
    return false;
  }
  self->descriptors[self->descriptor_count++] = fd;
  return true;
}

/* False if one was lost, after which the rest would pair with the wrong frames. */
static bool hold_descriptors(stream *self, struct msghdr *message) {
  bool all_held = !(message->msg_flags & MSG_CTRUNC);
  for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t offset = 0; CMSG_LEN(offset) < part->cmsg_len; offset += sizeof(int)) {
      int fd = -1;
      memcpy(&fd, CMSG_DATA(part) + offset, sizeof fd);
      all_held = hold_descriptor(self, fd) && all_held;
    }
  }
  return all_held;
}

static bool has_room(const struct msghdr *message) {
  for (size_t i = 0; i < message->msg_iovlen; i++) {
    if (message->msg_iov[i].iov_len > 0) return true;
  }
  return false;
}

ssize_t stream_receive(stream *self, const struct iovec *parts, int count) {
  if (self->tls) return tls_receive(self->tls, parts, count, &self->failure);
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_DESCRIPTORS_AT_ONCE * sizeof(int))];
  struct msghdr message = message_of(parts, count);
  if (!has_room(&message)) return 0;
  ssize_t mail =
      self->mailbox ? slot_take(&self->mailbox->to_shim, &self->mail_taken, parts, count) : 0;
  if (mail != 0) {
    if (mail < 0 || !self->expects_mail) return fail(self, "the mailbox's state makes no sense");
    self->expects_mail = self->mail_taken > 0;
    self->last_mail_ns = os_now_ns();
    return mail;
  }
  if (self->is_unix) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }
  ssize_t got = faulting_receive(stream_fd(self), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (got < 0) return fail_unless_delayed(self);
  if (self->is_unix && !hold_descriptors(self, &message)) {
    return fail(self, "too many open files; raise the limit (ulimit -n)");
  }
  self->socket_bytes_received += (uint64_t)got;
  return got > 0 ? got : fail(self, "the connection was closed");
}

void stream_expect(stream *self, size_t coming) {
  /* TLS may hold some of those bytes already. */
  if (self->tls || self->is_unix) return;
  int mark = coming < WAKE_MARK_LEAST ? 0 : coming < WAKE_MARK_MOST ? (int)coming : WAKE_MARK_MOST;
  if (mark != self->wake_mark &&
      setsockopt(stream_fd(self), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark) == 0) {
    self->wake_mark = mark;
  }
}

bool stream_is_gathering(const stream *self) { return self->wake_mark > 0; }

int stream_take_descriptor(stream *self) {
  if (self->descriptor_count == 0) return -1;
  int fd = self->descriptors[0];
  memmove(self->descriptors, self->descriptors + 1, --self->descriptor_count * sizeof fd);
  return fd;
}

/* A file that could shrink would let the worker end this process with SIGBUS. */
static bool is_safe(int fd, uint64_t size) {
  struct stat status;
  int seals = fcntl(fd, F_GET_SEALS);
  return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(fd, &status) == 0 &&
         (uint64_t)status.st_size >= size;
}

void *stream_map_descriptor(stream *self, uint64_t size) {
  int fd = stream_take_descriptor(self);
  if (fd < 0) return NULL;
  void *bytes =
      is_safe(fd, size) ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
  descriptor_discard(fd);
  if (bytes == MAP_FAILED) return NULL;
  /* A forked child must neither change the parent's memory nor keep it alive. */
  madvise(bytes, size, MADV_DONTFORK);
  return bytes;
}

void stream_count_from_here(stream *self) {
  self->socket_bytes_sent = self->socket_bytes_received = 0;
}

void stream_attach_mailbox(stream *self) {
  self->mailbox = stream_map_descriptor(self, sizeof(mailbox));
}

mail_slot *stream_open_slot(stream *self) {
  if (!self->mailbox) return NULL;
  self->expects_mail = self->is_polled = true;
  slot_open(&self->mailbox->to_shim, self->socket_bytes_received);
  return &self->mailbox->to_shim;
}

static void free_if_unused(stream *self) {
  if (!self->is_closed || self->is_polled) return;
  if (self->mailbox) munmap(self->mailbox, sizeof *self->mailbox);
  free(self);
}

void stream_end_poll(stream *self) {
  self->is_polled = false;
  free_if_unused(self);
}

/* Sends (POLLOUT) or receives (POLLIN) all the bytes. */
static bool transfer(stream *self, short direction, void *bytes, size_t size, int64_t deadline_ns) {
  for (size_t done = 0; done < size;) {
    struct iovec rest = {(char *)bytes + done, size - done};
    ssize_t moved = (direction == POLLOUT ? stream_send : stream_receive)(self, &rest, 1);
    if (moved < 0) return false;
    if (moved == 0 && !os_wait_for(stream_fd(self), direction, deadline_ns)) {
      return problem_set(&self->failure, "no answer in time");
    }
    done += (size_t)moved;
  }
  return true;
}

bool stream_send_message(stream *self, const ProtobufCMessage *message, uint64_t acknowledgement,
                         int64_t deadline_ns) {
  size_t size = protobuf_c_message_get_packed_size(message);
  if (size > FRAME_MAX_MESSAGE) return problem_set(&self->failure, "a message is too large");
  uint8_t *frame = malloc(FRAME_HEADER_SIZE + size);
  if (!frame) return problem_out_of_memory(&self->failure);
  frame_header header = {.message_size = (uint32_t)size, .acknowledgement = acknowledgement};
  frame_header_encode(&header, frame);
  protobuf_c_message_pack(message, frame + FRAME_HEADER_SIZE);
  bool sent = transfer(self, POLLOUT, frame, FRAME_HEADER_SIZE + size, deadline_ns);
  free(frame);
  return sent;
}

ProtobufCMessage *stream_receive_message(stream *self, const ProtobufCMessageDescriptor *type,
                                         frame_header *header, int64_t deadline_ns) {
  static const char FOREIGN[] = "what answers there does not speak clpool's protocol";
  uint8_t header_bytes[FRAME_HEADER_SIZE];
  frame_header unwanted;
  if (!header) header = &unwanted;
  if (!transfer(self, POLLIN, header_bytes, sizeof header_bytes, deadline_ns)) return NULL;
  if (!frame_header_decode(header_bytes, header) || header->payload_size > 0) {
    fail(self, FOREIGN);
    return NULL;
  }
  uint8_t *bytes = malloc((size_t)header->message_size + 1);
  ProtobufCMessage *message = NULL;
  if (!bytes) {
    problem_out_of_memory(&self->failure);
  } else if (transfer(self, POLLIN, bytes, header->message_size, deadline_ns)) {
    message = protobuf_c_message_unpack(type, NULL, header->message_size, bytes);
    if (!message) fail(self, FOREIGN);
  }
  free(bytes);
  return message;
}

void stream_close(stream *self) {
  if (!self) return;
  while (self->descriptor_count > 0) descriptor_discard(stream_take_descriptor(self));
  tls_free(self->tls);
  tls_free(self->begun);
  /* What is unsent is dropped: it lies in memory that may be put to other uses from now on. */
  if (self->has_lent) {
    (void)setsockopt(stream_fd(self), SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                     sizeof(struct linger));
  }
  descriptor_close(&self->socket);
  self->is_closed = true;
  free_if_unused(self);
}
