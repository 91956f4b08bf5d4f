/* Addresses as people write them. No name is looked up here. */
#ifndef CLPOOL_SETTINGS_ADDRESS_H
#define CLPOOL_SETTINGS_ADDRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/problem.h"

enum { BROKER_PORT = 7470, AGENT_PORT = 7471, MAX_SOCKET_PATH = 107, MAX_HOST = 253 };

typedef struct {
  bool is_unix;
  uint16_t port;
  /* A host name, an IP address without brackets, or a socket's path. */
  char name[MAX_HOST + 1];
  /* "host:port", "[ipv6]:port" or "unix:path". */
  char text[MAX_HOST + sizeof "[]:65535"];
} address;

typedef struct {
  address *items; /* The holder frees it. */
  size_t count;
} address_list;

bool address_parse(const char *text, uint16_t default_port, address *result, problem *why);
bool address_of_socket(const char *path, address *result, problem *why);
address address_with_port(const address *host, uint16_t port);

/* Commas or blanks divide the list, which is not empty. */
bool address_parse_list(const char *text, uint16_t default_port, address_list *result,
                        problem *why);

/* Whether the address, as written, is a Unix socket or loopback. */
bool address_is_local(const address *self);

#endif
