/* delay-relay MICROSECONDS: a TCP relay on loopback that delays each direction by that much.
 * It prints its port, reads the port to relay to from standard input, and serves until killed. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { CHUNKS = 256, CHUNK_BYTES = 64 << 10, NS_PER_S = 1000000000 };

typedef struct {
  int64_t due_ns;
  ssize_t size;
  char bytes[CHUNK_BYTES];
} chunk;

/* One direction of a connection. It owns its two descriptors. */
typedef struct {
  int from;
  int to;
  chunk ring[CHUNKS];
} direction;

static int64_t delay_ns;

static void require(bool holds, const char *what) {
  if (holds) return;
  perror(what);
  exit(1);
}

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* The end of the stream is delayed too, as a chunk with no bytes. */
static void *carry(void *argument) {
  direction *self = argument;
  prctl(PR_SET_TIMERSLACK, 1);
  bool is_open = true;
  for (size_t taken = 0, passed = 0;;) {
    const chunk *next = passed < taken ? &self->ring[passed % CHUNKS] : NULL;
    int64_t wait_ns = next ? next->due_ns - now_ns() : 0;
    if (next && wait_ns <= 0) {
      if (next->size <= 0 || send(self->to, next->bytes, next->size, MSG_NOSIGNAL) < 0) break;
      passed++;
      continue;
    }
    struct pollfd source = {is_open && taken - passed < CHUNKS ? self->from : -1, POLLIN, 0};
    struct timespec wait = {wait_ns / NS_PER_S, wait_ns % NS_PER_S};
    if (ppoll(&source, 1, next ? &wait : NULL, NULL) <= 0) continue;
    chunk *fresh = &self->ring[taken++ % CHUNKS];
    fresh->size = read(self->from, fresh->bytes, CHUNK_BYTES);
    fresh->due_ns = now_ns() + delay_ns;
    is_open = fresh->size > 0;
  }
  shutdown(self->to, SHUT_WR);
  close(self->from);
  close(self->to);
  free(self);
  return NULL;
}

static void start_direction(int from, int to) {
  direction *started = malloc(sizeof *started);
  require(started != NULL, "malloc");
  started->from = dup(from);
  started->to = dup(to);
  setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  pthread_t thread;
  require(pthread_create(&thread, NULL, carry, started) == 0, "pthread_create");
  pthread_detach(thread);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: delay-relay MICROSECONDS\n", stderr);
    return 64;
  }
  delay_ns = strtoll(argv[1], NULL, 10) * 1000;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 16) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0,
          "listen");
  printf("%d\n", ntohs(address.sin_port));
  fflush(stdout);
  char line[16];
  require(fgets(line, sizeof line, stdin) != NULL, "the port to relay to");
  address.sin_port = htons((uint16_t)strtol(line, NULL, 10));
  for (;;) {
    int caller = accept(listener, NULL, NULL);
    require(caller >= 0, "accept");
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, size) == 0) {
      start_direction(caller, server);
      start_direction(server, caller);
    }
    close(caller);
    close(server);
  }
}
