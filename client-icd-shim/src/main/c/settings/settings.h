/* The guest's settings: from the environment, else the user's file, else the system's. */
#ifndef CLPOOL_SETTINGS_SETTINGS_H
#define CLPOOL_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "settings/address.h"
#include "settings/layer.h"
#include "settings/token.h"
#include "util/problem.h"

typedef enum { TRANSPORT_AUTO, TRANSPORT_TCP, TRANSPORT_SHM } transport_choice;

typedef struct {
  /* False if a setting was wrong. The error was logged, and the shim offers no device. */
  bool valid;
  transport_choice transport;
  /* CLPOOL_TRACE, or NULL. */
  const char *trace_file;
  /* CLPOOL_SPIN: how long a waiting thread polls before it sleeps. Negative if not set. */
  int64_t spin_ns;
  /* CLPOOL_PARK_TIMEOUT, or its default. */
  int64_t park_timeout_ns;
  /* CLPOOL_CACHE_SIZE, or its default. */
  size_t cache_size;
  /* CLPOOL_FUSE, and CLPOOL_FUSE_SPLIT=always. */
  bool fuse;
  bool fuse_split_always;
  /* CLPOOL_PER_RANK. lease_acquire has applied it to the lease. */
  bool per_rank;
  /* CLPOOL_TLS=always: loopback TCP is encrypted too. */
  bool tls_always;
  /* CLPOOL_BROKER; empty if it is not set. */
  address_list brokers;
  /* Every setting of table.h, from its strongest source. */
  settings_layer all;
} settings;

/* Reads the settings on the first call, and applies CLPOOL_LOG. Any thread may call. */
const settings *settings_get(void);

/* Takes the files as layer_read_sources does. The caller owns `all` and `brokers`, even if the
 * result is not valid. */
bool settings_load(settings *self, const char *const *files, problem *why);

/* CLPOOL_TOKEN, or the token in CLPOOL_TOKEN_FILE. */
bool settings_token(const settings *self, token *result, problem *why);

#endif
