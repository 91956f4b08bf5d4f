/* The listening end of a test's own link, on loopback or in its directory. */
#ifndef CLPOOL_TEST_SUPPORT_MOCK_SERVER_H
#define CLPOOL_TEST_SUPPORT_MOCK_SERVER_H

#include <pthread.h>

#include "backend/remote/net/stream.h"

#define SAMPLE_TOKEN                               \
  "clpool1.0a1b.00112233445566778899aabbccddeeff." \
  "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

typedef struct mock_server {
  int listener;
  char address[128];
  pthread_t thread;
  void (*script)(struct mock_server *self);
} mock_server;

/* Listens at a socket's path, or on a free port if that is NULL. It is silent until started. */
void mock_listen(mock_server *self, const char *path);
void mock_start(mock_server *self, void (*script)(mock_server *self));
void mock_join(mock_server *self);
bool mock_was_called(const mock_server *self);

stream *mock_accept(mock_server *self);
void mock_send(stream *link, const void *message);
/* NULL if the link ends. */
void *mock_receive(stream *link, const ProtobufCMessageDescriptor *type);
void mock_free(void *message);

/* A deadline that only a hung test reaches. */
int64_t patiently(void);

#endif
