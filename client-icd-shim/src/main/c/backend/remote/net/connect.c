#include "backend/remote/net/connect.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "backend/remote/net/resolve.h"
#include "settings/text.h"
#include "util/os.h"

enum { MAX_ATTEMPTS = 8 };

/* The start that one of a name's addresses gets over the next (RFC 8305). */
static const int64_t HEAD_START_NS = 200 * NS_PER_MS;
static const int64_t BACKLOG_PAUSE_NS = 10 * NS_PER_MS;

/* A socket that is connected or connecting, or -1 with *error set. */
static int start_connecting(const struct sockaddr *peer, socklen_t size, int *error) {
  int fd = descriptor_lift(socket(peer->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (fd >= 0 && (connect(fd, peer, size) == 0 || errno == EINPROGRESS || errno == EINTR))
    return fd;
  *error = errno;
  if (fd >= 0) descriptor_discard(fd);
  return -1;
}

static int connect_unix(const char *path, int64_t deadline_ns, int *error) {
  struct sockaddr_un peer = {.sun_family = AF_UNIX};
  memcpy(peer.sun_path, path, strnlen(path, MAX_SOCKET_PATH));
  for (;;) {
    int fd = start_connecting((const struct sockaddr *)&peer, sizeof peer, error);
    /* EAGAIN is a full backlog, whose end poll cannot tell. */
    if (fd >= 0 || *error != EAGAIN || os_now_ns() >= deadline_ns) return fd;
    os_sleep_ns(BACKLOG_PAUSE_NS);
  }
}

typedef struct {
  struct pollfd pending[MAX_ATTEMPTS];
  nfds_t count;
  /* The most telling error so far: a refusal shows that the host is there. */
  int error;
} attempts;

static void note_error(attempts *self, int error) {
  if (self->error != ECONNREFUSED) self->error = error;
}

/* Waits for attempts to end. Gives a socket that connected, or -1. */
static int await_attempts(attempts *self, int64_t until_ns) {
  int64_t left_ms = (until_ns - os_now_ns()) / NS_PER_MS + 1;
  if (left_ms > 1000) left_ms = 1000;
  if (poll(self->pending, self->count, left_ms > 0 ? (int)left_ms : 0) <= 0) return -1;
  for (nfds_t i = self->count; i-- > 0;) {
    if (!self->pending[i].revents) continue;
    int fd = self->pending[i].fd;
    self->pending[i] = self->pending[--self->count];
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0) error = errno;
    if (!error) return fd;
    note_error(self, error);
    descriptor_discard(fd);
  }
  return -1;
}

static int connect_tcp(const struct addrinfo *next, int64_t deadline_ns, int *error) {
  attempts all = {.error = ETIMEDOUT};
  int connected = -1;
  while (connected < 0 && (next || all.count > 0) && os_now_ns() < deadline_ns) {
    if (next && all.count < MAX_ATTEMPTS) {
      int fd = start_connecting(next->ai_addr, next->ai_addrlen, error);
      next = next->ai_next;
      if (fd < 0) {
        note_error(&all, *error);
        continue;
      }
      all.pending[all.count++] = (struct pollfd){.fd = fd, .events = POLLOUT};
    }
    int64_t next_turn_ns = os_now_ns() + HEAD_START_NS;
    connected =
        await_attempts(&all, next && next_turn_ns < deadline_ns ? next_turn_ns : deadline_ns);
  }
  *error = all.count > 0 ? ETIMEDOUT : all.error;
  while (all.count > 0) descriptor_discard(all.pending[--all.count].fd);
  return connected;
}

stream *connect_to(const address *target, int64_t deadline_ns, bool *closed, problem *why) {
  *closed = false;
  int error = 0;
  int fd = -1;
  if (target->is_unix) {
    fd = connect_unix(target->name, deadline_ns, &error);
  } else {
    struct addrinfo *found = resolve_host(target, deadline_ns, why);
    if (!found) return NULL;
    fd = connect_tcp(found, deadline_ns, &error);
    freeaddrinfo(found);
  }
  if (fd < 0) {
    *closed = error == ECONNREFUSED || error == ENOENT;
    problem_set(why, "%s", strerror(error));
    return NULL;
  }
  stream *link = stream_adopt(fd);
  if (!link) problem_out_of_memory(why);
  return link;
}

Clpool__GreetingReply *connect_greet(stream *link, const Clpool__Greeting *greeting,
                                     int64_t deadline_ns, problem *why) {
  Clpool__GreetingReply *reply = NULL;
  if (stream_send_message(link, &greeting->base, 0, deadline_ns)) {
    reply = (Clpool__GreetingReply *)stream_receive_message(
        link, &clpool__greeting_reply__descriptor, NULL, deadline_ns);
  }
  if (!reply) {
    problem_set(why, "%s", stream_problem(link));
  } else if (!reply->refusal && reply->version != PROTOCOL_VERSION) {
    problem_set(
        why, "it speaks protocol version %u and this client %d; upgrade %s", reply->version,
        PROTOCOL_VERSION,
        reply->version < PROTOCOL_VERSION ? "clpool on that host" : "clpool-client on this one");
    clpool__greeting_reply__free_unpacked(reply, NULL);
    reply = NULL;
  }
  return reply;
}

static char program_name[64];

static void copy_program_name(void) {
  (void)snprintf(program_name, sizeof program_name, "%s", program_invocation_short_name);
  program_name[text_valid_size(program_name)] = '\0';
}

const char *connect_program_name(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, copy_program_name);
  return program_name;
}
