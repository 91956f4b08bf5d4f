/* delay-relay MICROSECONDS PORTS: a TCP relay on loopback that delays each direction by that much,
 * and a new connection by a round trip. It prints its ports, and reads as many to relay to from
 * standard input. To each further line it answers with the round trips since the last.
 *
 * Those are the longest chain of messages in which each was sent after the one before it had
 * arrived. So what is sent side by side counts once, and what nobody waits for may count too. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MOST_PORTS = 8, CHUNKS = 256, CHUNK_BYTES = 64 << 10, NS_PER_S = 1000000000 };

typedef struct {
  int64_t due_ns;
  /* Its place in the chain. */
  long hop;
  ssize_t size;
  char bytes[CHUNK_BYTES];
} chunk;

/* One direction of a connection. It owns its two descriptors. */
typedef struct {
  int from;
  int to;
  bool is_from_caller;
  chunk ring[CHUNKS];
} direction;

typedef struct {
  int listener;
  struct sockaddr_in server;
} route;

static int64_t delay_ns;
/* The furthest hop that has reached the callers, and the servers. */
static atomic_long reached[2];

static void note_hop(bool at_server, long hop) {
  long known = reached[at_server];
  while (known < hop && !atomic_compare_exchange_weak(&reached[at_server], &known, hop)) continue;
}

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
      if (next->size > 0) note_hop(self->is_from_caller, next->hop);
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
    fresh->hop = reached[!self->is_from_caller] + 1;
    is_open = fresh->size > 0;
  }
  shutdown(self->to, SHUT_WR);
  close(self->from);
  close(self->to);
  free(self);
  return NULL;
}

static void start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, run, argument) == 0, "pthread_create");
  pthread_detach(thread);
}

static void start_direction(int from, int to, bool is_from_caller) {
  direction *started = malloc(sizeof *started);
  require(started != NULL, "malloc");
  started->from = dup(from);
  started->to = dup(to);
  started->is_from_caller = is_from_caller;
  setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  start_thread(carry, started);
}

static void *serve(void *argument) {
  const route *self = argument;
  for (int caller; (caller = accept(self->listener, NULL, NULL)) >= 0; close(caller)) {
    nanosleep(&(struct timespec){2 * delay_ns / NS_PER_S, 2 * delay_ns % NS_PER_S}, NULL);
    note_hop(false, reached[false] + 2);
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(server, (const struct sockaddr *)&self->server, sizeof self->server) == 0) {
      start_direction(caller, server, true);
      start_direction(server, caller, false);
    }
    close(server);
  }
  require(false, "accept");
  return NULL;
}

static void open_port(route *self) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  *self = (route){socket(AF_INET, SOCK_STREAM, 0), address};
  require(bind(self->listener, (struct sockaddr *)&address, size) == 0 &&
              listen(self->listener, 16) == 0 &&
              getsockname(self->listener, (struct sockaddr *)&address, &size) == 0,
          "listen");
  printf("%d\n", ntohs(address.sin_port));
}

int main(int argc, char **argv) {
  static route routes[MOST_PORTS];
  long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  if (count < 1 || count > MOST_PORTS) {
    fputs("usage: delay-relay MICROSECONDS PORTS\n", stderr);
    return 64;
  }
  delay_ns = strtoll(argv[1], NULL, 10) * 1000;
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (long i = 0; i < count; i++) open_port(&routes[i]);
  char line[16];
  for (long i = 0; i < count; i++) {
    require(fgets(line, sizeof line, stdin) != NULL, "the port to relay to");
    routes[i].server.sin_port = htons((uint16_t)strtol(line, NULL, 10));
    start_thread(serve, &routes[i]);
  }
  for (long counted = 0; fgets(line, sizeof line, stdin);) {
    long hops = reached[false];
    printf("%ld\n", (hops - counted) / 2);
    counted = hops;
  }
  return 0;
}
