/* A TCP stream over loopback from one array into another, and nothing else. */
#pragma once

#include <arpa/inet.h>
#include <pthread.h>
#include <unistd.h>

#include "common.h"

typedef struct {
  int listener;
  char *bytes;
  ssize_t size;
} stream_taker;

static inline void *take_stream(void *argument) {
  const stream_taker *self = argument;
  int peer = accept(self->listener, NULL, NULL);
  if (recv(peer, self->bytes, self->size, MSG_WAITALL) != self->size) fail("the bare stream broke");
  close(peer);
  return NULL;
}

static inline double time_bare_stream(const char *sent, char *received, ssize_t size) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  stream_taker taker = {socket(AF_INET, SOCK_STREAM, 0), received, size};
  int peer = socket(AF_INET, SOCK_STREAM, 0);
  pthread_t thread;
  if (bind(taker.listener, (void *)&address, length) || listen(taker.listener, 1) ||
      getsockname(taker.listener, (void *)&address, &length) ||
      connect(peer, (void *)&address, length) ||
      pthread_create(&thread, NULL, take_stream, &taker)) {
    fail("cannot open a bare stream");
  }
  double start = now_seconds();
  if (send(peer, sent, size, 0) != size) fail("the bare stream broke");
  pthread_join(thread, NULL);
  close(peer);
  close(taker.listener);
  return now_seconds() - start;
}
