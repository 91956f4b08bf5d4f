#include "net/stream.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/os.h"

enum {
  MAX_HELD_DESCRIPTORS = 1024,
  MAX_DESCRIPTORS_AT_ONCE = 16,
  KEEPALIVE_IDLE_S = 4,
  KEEPALIVE_INTERVAL_S = 2,
  KEEPALIVE_PROBES = 3,
  DEAD_AFTER_MS = 1000 * (KEEPALIVE_IDLE_S + KEEPALIVE_PROBES * KEEPALIVE_INTERVAL_S),
  /* The most that a small frame finds waiting before it in the kernel. */
  MAX_UNSENT_BYTES = 2 << 20,
};

struct stream {
  int fd;
  bool is_unix;
  bool is_local;
  tls *tls;
  /* A ring of received descriptors. */
  size_t first_descriptor;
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
  self->fd = fd;
  self->is_unix = peer.ss_family == AF_UNIX;
  self->is_local = self->is_unix || is_loopback(&peer);
  if (!self->is_unix) tune_tcp(fd);
  return self;
}

tls_outcome stream_start_tls(stream *self, tls_pin pin, const uint8_t *fingerprint,
                             int64_t deadline_ns) {
  return tls_connect(self->fd, pin, fingerprint, deadline_ns, &self->tls, &self->failure);
}

const char *stream_problem(const stream *self) { return self->failure.text; }

bool stream_is_local(const stream *self) { return self->is_local; }

bool stream_has_buffered(const stream *self) { return self->tls && tls_has_buffered(self->tls); }

int stream_fd(const stream *self) { return self->fd; }

/* Under TLS the socket is only a tunnel, and carries no descriptors. */
bool stream_is_unix(const stream *self) { return self->is_unix && !self->tls; }

static ssize_t fail(stream *self, const char *reason) {
  problem_set(&self->failure, "%s", reason);
  return -1;
}

static struct msghdr message_of(const struct iovec *parts, int count) {
  return (struct msghdr){.msg_iov = (struct iovec *)parts,
                         .msg_iovlen = (size_t)(count < IOV_MAX ? count : IOV_MAX)};
}

ssize_t stream_send(stream *self, const struct iovec *parts, int count) {
  if (self->tls) return tls_send(self->tls, parts, count, &self->failure);
  struct msghdr message = message_of(parts, count);
  ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(self->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT));
  if (sent >= 0) return sent;
  return errno == EAGAIN ? 0 : fail(self, strerror(errno));
}

static bool hold_descriptor(stream *self, int received) {
  int fd = os_lift_descriptor(received);
  if (fd < 0) return false;
  if (self->descriptor_count == MAX_HELD_DESCRIPTORS) {
    close(fd);
    return false;
  }
  self->descriptors[(self->first_descriptor + self->descriptor_count++) % MAX_HELD_DESCRIPTORS] =
      fd;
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
  if (self->is_unix) {
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }
  ssize_t got = TEMP_FAILURE_RETRY(recvmsg(self->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
  if (got < 0) return errno == EAGAIN ? 0 : fail(self, strerror(errno));
  if (self->is_unix && !hold_descriptors(self, &message)) {
    return fail(self, "too many open files; raise the limit (ulimit -n)");
  }
  return got > 0 ? got : fail(self, "the connection was closed");
}

int stream_take_descriptor(stream *self) {
  if (self->descriptor_count == 0) return -1;
  int fd = self->descriptors[self->first_descriptor];
  self->first_descriptor = (self->first_descriptor + 1) % MAX_HELD_DESCRIPTORS;
  self->descriptor_count--;
  return fd;
}

/* Sends (POLLOUT) or receives (POLLIN) all the bytes. */
static bool transfer(stream *self, short direction, void *bytes, size_t size, int64_t deadline_ns) {
  for (size_t done = 0; done < size;) {
    struct iovec rest = {(char *)bytes + done, size - done};
    ssize_t moved = (direction == POLLOUT ? stream_send : stream_receive)(self, &rest, 1);
    if (moved < 0) return false;
    if (moved == 0 && !os_wait_for(self->fd, direction, deadline_ns)) {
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
  while (self->descriptor_count > 0) close(stream_take_descriptor(self));
  tls_free(self->tls);
  close(self->fd);
  free(self);
}
